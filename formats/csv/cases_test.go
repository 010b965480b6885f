package csv

import (
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/japanese"

	"github.com/pbxtload/pbxtload/formats"
	"github.com/pbxtload/pbxtload/schema"
)

// A fileCase wants rows as printed gives them or, after "!", the parts of a refusal between semicolons.
type fileCase struct {
	name, text, want string
}

func (l load) check(t *testing.T, cases ...fileCase) {
	t.Helper()
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			for _, l.settings.ChunkBytes = range []int{0, 1} {
				sink, err := l.text(c.text)
				if parts, refused := strings.CutPrefix(c.want, "!"); refused {
					wantError(t, err, strings.Split(parts, ";")...)
				} else if err != nil {
					t.Fatal(err)
				} else if got := printed(sink); got != c.want {
					t.Fatalf("got  %q\nwant %q", got, c.want)
				}
			}
		})
	}
}

func TestDialects(t *testing.T) {
	const clean = "id|name / 1|Ann / 2|Bo"
	load{}.check(t,
		fileCase{"mixed line ends", "id,name\r\n1,Ann\n2,Bo\r", clean},
		fileCase{"doubled returns", "id,name\r\r\n1,Ann\r\r\n2,Bo\r\r\n\x1a", clean},
		fileCase{"blank rows", "\n \nid,name\n1,Ann\n  \n,\n2,Bo\n,,,\n", clean},
		fileCase{"padding", "id, name\n1, \"Ann\"\n2,   Bo\n", clean},
		fileCase{"padded quotes", "id, name, n\n1, \"Lee, Ann\", 3\n2, ,\n", "id|name|n / 1|Lee, Ann|3 / 2|~|~"},
		fileCase{"padding but not before quotes", "id, name\n1,\"Ann\"\n2, Bo\n", clean},
		fileCase{"one space is data", "id,name\n1, Ann\n2, Bo\n", "id|name / 1| Ann / 2| Bo"},
		fileCase{"rare delimiter", "id::name\n1::Ann\n2::Bo\n", clean},
		fileCase{"quoted sep line", "\"sep=|\"\nid|name\n1|Ann\n2|Bo\n", clean},
		fileCase{"single quotes", "'id','name'\n1,'Ann'\n2,'Bo'\n", clean},
		fileCase{"needed single quotes", "id,name\n1,'Lee, Ann'\n2,Bo\n", "id|name / 1|Lee, Ann / 2|Bo"},
		fileCase{"a word in apostrophes", "id,name\n1,'Ann'\n2,Bo\n3,Cy\n", "id|name / 1|'Ann' / 2|Bo / 3|Cy"},
		fileCase{"tabs without quoting", "id\tname\n1\t\"Big\" Ann\n2\tBo\n", "id|name / 1|\"Big\" Ann / 2|Bo"},
		fileCase{"delimiter ends rows only", "id,name\n1,Ann,\n2,Bo,\n", clean},
		fileCase{"delimiter ends header only", "id,name,\n1,Ann\n2,Bo\n", clean},
		fileCase{"lists in every row", "id,tags\n1,a|b\n2,c|d\n", "id|tags / 1|a|b / 2|c|d"},
		fileCase{"one column", "name\nAnn Lee\n\"Ek, Bo\"\n\\N\n", "name / Ann Lee / Ek, Bo / ~"},
		fileCase{"one column with a semicolon", "name\nAnn\na;b\nBo\n", "name / Ann / a;b / Bo"},
		fileCase{"one column with commas", "name\nLee, Ann\nEk, Bo\n", "!line 2;--delimiter"},
		fileCase{"two delimiters", "a;b|c\nd;e|f\n", "!--delimiter"},
		fileCase{"backslashes", "id,name\n1,\"a \\\"b\\\" c\"\n", "!line 2;--escape"},
		fileCase{"quote closed by a later row", "id,a,b\n1,\"x\ny\",\"open\n2,\"z\",w\n", "!line 3;quote"},
		fileCase{"empty", "", "!no rows"},
	)
	load{options: Options{Escape: `\`, Delimiter: "tab", Quote: none}}.check(t,
		fileCase{"as MySQL exports", "1\ta\\\tb\\\nc\r\\0\n2\t\\N\n3\t\\\\N\n", "column_1|column_2 / 1|a\tb\nc\r\x00 / 2|~ / 3|\\N"})
	load{options: Options{Null: []string{"NA"}}}.check(t,
		fileCase{"own NULL", "n,s\nNA,\"NA\"\n1,\\N\n", "n|s / ~|NA / 1|\\N"})
}

func TestHeaders(t *testing.T) {
	const clean = "id|name|n / 1|Ann|5 / 2|Bo|6"
	const table = "id,name,n\n1,Ann,5\n2,Bo,6\n"
	load{}.check(t,
		fileCase{"notes", "Exported by,Ann\nOn,2024-01-31\n\n" + table, clean},
		fileCase{"padded notes", "Exported by,Ann,\nOn,2024-01-31,\n,,\n" + table, clean},
		fileCase{"title with commas", "Sales, by region, and year, too\n" + table, clean},
		fileCase{"comma in title above semicolons", "Sales, March\nnr;preis\n1;2,5\n2;3,5\n", "nr|preis / 1|2.5 / 2|3.5"},
		fileCase{"title as wide as the table", "Sales, March\n\nid,n\n1,5\n2,6\n", "id|n / 1|5 / 2|6"},
		fileCase{"two tables", "a,b\n1,2\n\nc,d\n3,4\n5,6\n", "!line 4;--skip-rows"},
		fileCase{"title above words", "Staff\n\nname,city\nAnn,Oslo\n", "name|city / Ann|Oslo"},
		fileCase{"group names", "Who,,What,\nid,name,n,m\n1,Ann,5,7\n", "id|name|n|m / 1|Ann|5|7"},
		fileCase{"none", "1,Ann\n2,Bo\n", "column_1|column_2 / 1|Ann / 2|Bo"},
		fileCase{"none above codes", "d001,Sales\nd002,Research\n", "column_1|column_2 / d001|Sales / d002|Research"},
		fileCase{"short first row is no title", "1,Ann\n2,Bo,6\n3,Cy,7\n", "!line 2;--skip-rows"},
		fileCase{"short header is no title", "id,name\n1,Ann,5\n2,Bo,6\n", "!line 2"},
		fileCase{"years", "land,2020,2021\nNO,5,6\n", "land|2020|2021 / NO|5|6"},
		fileCase{"months", "land,2024-01,2024-02\nNO,5,6\n", "land|2024-01|2024-02 / NO|5|6"},
		fileCase{"numbered", ",0,1\n0,5,6\n", "column_1|0|1 / 0|5|6"},
		fileCase{"missing value in the first row", "A1,N/A,x\nA2,5,y\nA3,6,z\n", "!line 1;--header"},
		fileCase{"region named like a missing value", "name,NA,EU\nx,5,6\n", "name|NA|EU / x|5|6"},
		fileCase{"none with a gap", "Al,a@x.org,\nBo,b@x.org,\nCy,c@x.org,z\n", "column_1|column_2|column_3 / Al|a@x.org|~ / Bo|b@x.org|~ / Cy|c@x.org|z"},
		fileCase{"more balances than rows", "Item,Sum\nOpening,5\nCredits,2\nDebits,1\nClosing,6\n\n" + table, clean},
		fileCase{"unclear", "n/a,3\n1,4\n2,5\n", "!line 1;--header"},
		fileCase{"unnamed and repeated", ",a,A\n0,x,y\n", "column_1|a|A_2 / 0|x|y"},
		fileCase{"only a header", "id,name\n", "id|name"},
	)
	load{options: Options{SkipRows: new(2)}, sample: 8}.check(t,
		fileCase{"skipped lines are not parsed", "an \"open quote\r\n" + strings.Repeat("x", 50) + "\r\n" + table + "3\n", "!line 6"})
}

func TestLocalSpellings(t *testing.T) {
	load{}.check(t,
		fileCase{"groups and decimals", "a;b\n1.234,5;1 234,5\n2.000;7\n", "a|b / 1234.5|1234.5 / 2000.0|7.0"},
		fileCase{"commas in thousands", "a,b\n\"1,234.5\",x\n\"2,000\",y\n", "a|b / 1234.5|x / 2000.0|y"},
		fileCase{"mark from another column", "a;b\n1,234;2,5\n", "a|b / 1.234|2.5"},
		fileCase{"comma undecided", "a;b\n1,234;x\n", "!line 2;--decimal-comma"},
		fileCase{"point undecided", "a;b\n1.234;2,5\n", "!line 2;--decimal-comma"},
		fileCase{"lists stay text", "a,b\n\"1,234\",\"3,4\"\n", "a|b / 1,234|3,4"},
		fileCase{"addresses stay text", "ip;n\n192.168.100.200;1,5\n", "ip|n / 192.168.100.200|1.5"},
		fileCase{"order from another column", "a,b\n01.02.2024,1/13/2024 1:05 PM\n", "a|b / 2024-01-02|2024-01-13 13:05:00"},
		fileCase{"orders disagree", "a,n\n13/01/2024,1\n01/13/2024,2\n", "a|n / 13/01/2024|1 / 01/13/2024|2"},
		fileCase{"month names", "a,b\n31 Jan 2024,\"March 5, 2024\"\n", "a|b / 2024-01-31|2024-03-05"},
		fileCase{"zones stay text", "a,b\n2024-01-31T08:05:00Z,2024-01-31T08:05:00.5\n", "a|b / 2024-01-31T08:05:00Z|2024-01-31 08:05:00.5"},
		fileCase{"quoted empties", "\"n\",\"s\"\n\"1\",\"\"\n\"\",\"x\"\n", "n|s / 1| / ~|x"},
	)
	load{options: Options{DecimalComma: new(true)}}.check(t, fileCase{"comma given", "a;b\n1,234;1.234\n", "a|b / 1.234|1234"})
	load{options: Options{DecimalComma: new(false)}}.check(t, fileCase{"point given", "a;b\n1,234;1.234\n", "a|b / 1234|1.234"})
	load{options: Options{DateFormat: "%d%m%y"}}.check(t, fileCase{"format given", "a,b\n010269,5\n", "a|b / 2069-02-01|5"})
}

func TestSchema(t *testing.T) {
	id, price, day := column("id", intType), column("unit_price", priceType), column("day", dateType)
	id.NotNull = true
	load{settings: withSchema(id, price, day)}.check(t,
		fileCase{"local spellings", "Day;Unit Price;ID\n31.01.2024;1.234,5;1\n01.02.2024; 2.000 ;2\n", "id|unit_price|day / 1|1234.50|2024-01-31 / 2|2000.00|2024-02-01"},
		fileCase{"no header", "1,2.5,2024-01-31\n", "id|unit_price|day / 1|2.50|2024-01-31"},
		fileCase{"title", "Report,for,today\nid,unit_price,day\n1,,\n", "id|unit_price|day / 1|~|~"},
		fileCase{"unknown header", "id,colour\n1,red\n", `!line 1;"colour";--add-columns`},
		fileCase{"repeated header", "id,ID\n1,2\n", "!twice"},
		fileCase{"missing NOT NULL column", "day,unit_price\n2024-01-31,1\n", `!"id";NOT NULL`},
		fileCase{"empty NOT NULL value", "id,unit_price\n1,1\n,2\n", `!line 3;"id";NOT NULL`},
		fileCase{"value without a name", "id,day,\n1,,\n2,,x\n", "!line 3;field 3"},
		fileCase{"no rounding", "id,unit_price\n1,2.5\n2,2.555\n", `!line 3;"2.555"`},
		fileCase{"thousand or one", "id,unit_price\n\"1,000\",2\n", "!line 2;--decimal-comma"},
		fileCase{"one or thousand", "id;unit_price\n1.000;2\n", "!line 2;--decimal-comma"},
		fileCase{"order undecided", "id,day\n1,01/02/2024\n", `!"day";--date-format`},
		fileCase{"first bad row, not first bad column", "id,day\n1,never\nx,2024-01-31\n3\n", `!line 2;"day"`},
	)
	id.AutoIncrement, price.Default = true, &schema.Default{Text: []byte("9.99")}
	adding := withSchema(id, price, day)
	adding.AddColumns = true
	load{settings: adding}.check(t,
		fileCase{"added and missing", "day,weight\n2024-01-31,1.5\n", "id|unit_price|day|weight / ~|9.99|2024-01-31|1.5"})
	load{settings: withSchema(column("a", textType), column("b", textType))}.check(t,
		fileCase{"header or not", "Ann,Oslo\nBo,Rome\n", "!--header"})
	load{settings: formats.Settings{Types: map[string]schema.Type{"N": textType, "on": {Kind: schema.TinyInt}}}}.check(t,
		fileCase{"given types", "n,on\n1.5,TRUE\n2.25,no\n", "n|on / 1.5|1 / 2.25|0"})
}

func encoded(t *testing.T, codec encoding.Encoding, text string) string {
	t.Helper()
	out, err := codec.NewEncoder().String(text)
	if err != nil {
		t.Fatal(err)
	}
	return out
}

func TestEncodings(t *testing.T) {
	const file, rows = "id,s\n1,Größe \ufffd 🍜\n", "id|s / 1|Größe \ufffd 🍜"
	filler := strings.Repeat("1,x\n", 2000)
	fillerRows := strings.Repeat(" / 1|x", 2000)
	load{sample: 64}.check(t,
		fileCase{"UTF-16 without a mark", encoded(t, utf16BE.codec, file), rows},
		fileCase{"UTF-32", encoded(t, utf32LE.codec, "\ufeff"+file), rows},
		fileCase{"lone surrogate", encoded(t, utf16LE.codec, "\ufeff"+file+"2,") + "\x00\xd8\n\x00", "!line 3;utf-16le"},
		fileCase{"late Windows-1252", "id,s\n" + filler + "2,caf\xe9\n", "id|s" + fillerRows + " / 2|café"},
		fileCase{"Windows-1252 after UTF-8", "id,s\n1,é\n" + filler + "2,caf\xe9\n", "!line 2003;UTF-8;--encoding"},
		fileCase{"UTF-8 long after Windows-1252", "id,s\n1,\xe9\n" + strings.Repeat(filler, 9) + "2,é\n", "!line 18003;--encoding"},
		fileCase{"another script", encoded(t, charmap.Windows1251, "id,s\n1,Привет\n"), "!line 2;--encoding"},
	)
	load{options: Options{Encoding: "shift_jis"}}.check(t,
		fileCase{"a trail byte like the delimiter", encoded(t, japanese.ShiftJIS, "id|s\n1|ポ表\n"), "id|s / 1|ポ表"})
	settings := withSchema(column("s", textType), column("b", schema.Type{Kind: schema.Blob, Length: 100}))
	load{settings: settings}.check(t, fileCase{"binary", "s,b\nx,\xe9\xff\n", "s|b / x|\xe9\xff"})
	load{settings: settings, options: Options{Encoding: "latin1"}}.check(t,
		fileCase{"binary beside latin1", "s,b\n\xe9,\xe9\x81\x80\n", "s|b / é|\xe9\x81\x80"})
}

func TestValidate(t *testing.T) {
	for flag, options := range map[string]Options{
		"--quote": {Quote: "<>"}, "--escape": {Escape: "é"}, "--delimiter": {Delimiter: `"`},
		"--skip-rows": {SkipRows: new(-1)}, "--encoding": {Encoding: "runes"}, "--date-format": {DateFormat: "dd/mm/yyyy"},
	} {
		wantError(t, options.Check(), flag)
	}
}
