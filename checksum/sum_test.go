package checksum

import (
	"bytes"
	"crypto/md5"
	"crypto/sha1"
	"encoding/binary"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/zeebo/xxh3"

	"github.com/pbxtload/pbxtload/schema"
)

// batchParts is a stream with one batch in each part.
type batchParts struct {
	types   []schema.Type
	batches []*schema.Batch
}

func (p batchParts) Types() []schema.Type { return p.types }
func (p batchParts) Parts() int           { return len(p.batches) }
func (p batchParts) ReadPart(part int, yield func(*schema.Batch) error) error {
	return yield(p.batches[part])
}

var modelTypes = []schema.Type{
	{Kind: schema.Int},
	{Kind: schema.Blob, Length: schema.LongLength},
	{Kind: schema.SmallInt, Length: 5, Unsigned: true, Zerofill: true},
	{Kind: schema.Float},
	{Kind: schema.Decimal, Length: 20, Unsigned: true, Zerofill: true},
}

// modelRow holds the two texts of each value; nil is NULL.
type modelRow struct{ server, exact [][]byte }

func appendRandomRow(random *rand.Rand, b *schema.Batch, nullShare float64, longest int) modelRow {
	var row modelRow
	for column := range b.Columns {
		vector, n := &b.Columns[column], random.IntN(60000)
		exact := []byte(strconv.Itoa(n))
		server := exact
		switch {
		case random.Float64() < nullShare:
			vector.AppendNull()
			exact, server = nil, nil
		case column == 0:
			vector.AppendInt(int64(n))
		case column == 1:
			exact = make([]byte, random.IntN(longest))
			for i := range exact {
				exact[i] = byte(random.Uint32())
			}
			server = exact
			vector.AppendBytes(exact)
		case column == 2:
			vector.AppendInt(int64(n))
			server = fmt.Appendf(nil, "%05d", n)
		case column == 3:
			vector.AppendInt(int64(math.Float32bits(1234567)))
			exact, server = []byte("1234567"), []byte("1234570")
		default:
			vector.AppendBytes(exact)
			server = fmt.Appendf(nil, "%020d", n)
		}
		row.exact, row.server = append(row.exact, exact), append(row.server, server)
	}
	return row
}

func modelChain(rows []modelRow, algorithm Algorithm) string {
	crc := ""
	for _, row := range rows {
		joined := [][]byte{[]byte(crc)}
		for _, value := range row.server {
			if value != nil {
				joined = append(joined, value)
			}
		}
		if message := bytes.Join(joined, []byte("#")); algorithm == MD5 {
			crc = fmt.Sprintf("%x", md5.Sum(message))
		} else {
			crc = fmt.Sprintf("%x", sha1.Sum(message))
		}
	}
	return crc
}

func modelDigest(rows []modelRow) string {
	sum := new(big.Int)
	for _, row := range rows {
		values := row.exact
		for len(values) > 0 && values[len(values)-1] == nil {
			values = values[:len(values)-1]
		}
		var message []byte
		for _, value := range values {
			if value == nil {
				message = append(message, 0)
			} else {
				message = append(binary.AppendUvarint(message, uint64(len(value)+1)), value...)
			}
		}
		hash := xxh3.Hash128(message).Bytes()
		sum.Add(sum, new(big.Int).SetBytes(hash[:]))
	}
	return fmt.Sprintf("%032x", sum.Mod(sum, new(big.Int).Lsh(big.NewInt(1), 128)))
}

func TestSumAgreesWithModel(t *testing.T) {
	for _, c := range []struct {
		name                   string
		batches, rows, longest int
		nullShare              float64
	}{
		{"empty", 0, 1, 1, 0},
		{"one row", 1, 1, 9, 0},
		{"only NULLs", 2, 70, 1, 1},
		{"short values", 5, 1500, 40, 0.3},
		{"no NULLs", 3, 1500, 300, 0},
		{"huge values", 2, 12, 900_000, 0.3},
	} {
		t.Run(c.name, func(t *testing.T) {
			random := rand.New(rand.NewPCG(1, 2))
			stream := batchParts{types: modelTypes}
			var rows []modelRow
			for range c.batches {
				batch := schema.NewBatch(modelTypes)
				for range c.rows - random.IntN(c.rows)/2 {
					rows = append(rows, appendRandomRow(random, batch, c.nullShare, c.longest))
				}
				stream.batches = append(stream.batches, batch)
			}
			for _, o := range []Options{{}, {Workers: 3}, {Workers: 2, Algorithm: MD5}, {Workers: 2, SkipChain: true}} {
				reported := 0
				o.Progress = func(rows int) { reported += rows }
				got, err := Sum(t.Context(), stream, o)
				wantChain := modelChain(rows, o.Algorithm)
				if o.SkipChain {
					wantChain = ""
				}
				if err != nil || got.Rows != int64(len(rows)) || reported != len(rows) || got.Chain != wantChain || got.Digest.String() != modelDigest(rows) {
					t.Errorf("%+v: got %+v, %v; want %d rows, %s, %s", o, got, err, len(rows), wantChain, modelDigest(rows))
				}
			}
		})
	}
}

func TestAssemblyAgreesWithPortableChain(t *testing.T) {
	if fastSHA1() == nil {
		t.Skip("this processor has no SHA instructions")
	}
	types := modelTypes[1:2]
	batch := schema.NewBatch(types)
	for length := range 300 {
		batch.Columns[0].AppendBytes(bytes.Repeat([]byte{byte(length)}, length))
	}
	var laidOut messages
	laidOut.reset(SHA1)
	digestAndLayOut(types, batch, &laidOut)
	fast, portable := chain{linkMany: fastSHA1()}, chain{}
	fast.extend(&laidOut)
	portable.extend(&laidOut)
	if fast.String() != portable.String() {
		t.Errorf("assembly gives %s, Go gives %s", &fast, &portable)
	}
}

func TestDigestArithmeticAndText(t *testing.T) {
	a, b := Digest{Hi: 1, Lo: math.MaxUint64}, Digest{Lo: 2}
	if sum := a.Add(b); sum != (Digest{Hi: 2, Lo: 1}) || sum.Sub(b) != a {
		t.Errorf("the sum is %v and the difference %v", sum, sum.Sub(b))
	}
	text, _ := a.MarshalText()
	var back Digest
	if err := back.UnmarshalText(text); err != nil || back != a || string(text) != "0000000000000001ffffffffffffffff" {
		t.Errorf("%s was read as %v, %v", text, back, err)
	}
	for _, bad := range []string{"", "12", strings.Repeat("g", 32)} {
		if back.UnmarshalText([]byte(bad)) == nil {
			t.Errorf("%q was accepted", bad)
		}
	}
}

func BenchmarkSalaryRows(b *testing.B) {
	types := []schema.Type{{Kind: schema.Int}, {Kind: schema.Int}, {Kind: schema.Date}, {Kind: schema.Date}}
	batch := schema.NewBatch(types)
	for i := range 4096 {
		for column, word := range []int64{int64(10001 + i/9), int64(40000 + i*7), schema.PackDate(1990+i%9, 6, 26), schema.PackDate(1991+i%9, 6, 26)} {
			batch.Columns[column].AppendInt(word)
		}
	}
	var laidOut messages
	links := chain{linkMany: fastSHA1()}
	for _, stage := range []struct {
		name string
		run  func()
	}{
		{"digest", func() { DigestOf(types, batch) }},
		{"digest and layout", func() { laidOut.reset(SHA1); digestAndLayOut(types, batch, &laidOut) }},
		{"chain", func() { links.extend(&laidOut) }},
	} {
		b.Run(stage.name, func(b *testing.B) {
			for b.Loop() {
				stage.run()
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*batch.Len()), "ns/row")
		})
	}
}
