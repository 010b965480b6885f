package columnar

import (
	"encoding/binary"
	"math"
	"time"

	"github.com/pbxtload/pbxtload/schema"
)

const (
	secondsPerDay = 24 * 60 * 60
	daysPerEra    = 146097 // 400 years
	// The days from 1 March of the year 0, and from the first Julian day, to 1970.
	marchEpochDays, julianEpochDays = 719468, 2440588
)

var powersOfTen = [...]int64{
	1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18,
}

func floorDivide(n, by int64) (quotient, rest int64) {
	quotient, rest = n/by, n%by
	if rest < 0 {
		return quotient - 1, rest + by
	}
	return quotient, rest
}

// packDays returns the packed date of a day since 1970. It counts in years that start
// in March, where the leap day comes last.
func packDays(days int64) int64 {
	era, dayOfEra := floorDivide(days+marchEpochDays, daysPerEra)
	quarters := 4*uint32(dayOfEra) + 3
	century := quarters / daysPerEra
	quarters = quarters%daysPerEra | 3
	year, dayOfYear := int(era)*400+int(100*century+quarters/1461), quarters%1461/4
	month := (5*dayOfYear + 2) / 153
	day := dayOfYear - (153*month+2)/5 + 1
	if month >= 10 {
		return schema.PackDate(year+1, int(month-9), int(day))
	}
	return schema.PackDate(year, int(month+3), int(day))
}

// unpackDays reverses packDays. It fails for dates that no calendar has, such as zero.
func unpackDays(date int64) (days int64, ok bool) {
	year, month, day := schema.UnpackDate(date)
	days = time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC).Unix() / secondsPerDay
	return days, packDays(days) == date
}

// wordSeconds returns how far from 1970 a DateTime's word surely reaches at that scale.
func wordSeconds(scale int) int64 { return math.MaxInt64 / powersOfTen[scale] / 8 * 7 }

// instant returns value i of a Date, Time or Timestamp as seconds and nanoseconds.
func (t *Type) instant(raw *schema.Vector, i int) (seconds, nanos int64) {
	switch {
	case t.InBytes:
		return int96Instant(raw.Bytes(i))
	case t.Kind == Date:
		return raw.Ints[i] * secondsPerDay, 0
	default:
		seconds, nanos = floorDivide(raw.Ints[i], powersOfTen[t.Scale])
		return seconds, nanos * powersOfTen[nanoScale-t.Scale]
	}
}

func int96Instant(value []byte) (seconds, nanos int64) {
	nanos = int64(binary.LittleEndian.Uint64(value))
	days := int64(int32(binary.LittleEndian.Uint32(value[8:]))) - julianEpochDays
	if days < -julianEpochDays && nanos <= 0 && nanos%1e3 == 0 {
		// Spark adds the Julian epoch in microseconds, which overflows for the latest
		// years that it holds. Overflowing in the same way gives its value back.
		seconds, micros := floorDivide(days*secondsPerDay*1e6+nanos/1e3, 1e6)
		return seconds, micros * 1e3
	}
	seconds, nanos = floorDivide(nanos, 1e9)
	return days*secondsPerDay + seconds, nanos
}

// scaleFor returns the least of the scales 0, 3, 6 and 9 that holds a fraction.
func scaleFor(nanos int64) int {
	switch {
	case nanos == 0:
		return 0
	case nanos%1e6 == 0:
		return 3
	case nanos%1e3 == 0:
		return 6
	default:
		return nanoScale
	}
}

// appendInstant appends the text of a DateTime whose scale holds the fraction.
func appendInstant(dst []byte, seconds, nanos int64, scale int) []byte {
	days, second := floorDivide(seconds, secondsPerDay)
	dst = append(appendWord(dst, schema.Type{Kind: schema.Date}, packDays(days)), ' ')
	return appendClock(dst, second, nanos, scale)
}

func appendClock(dst []byte, seconds, nanos int64, scale int) []byte {
	ticks := seconds*powersOfTen[scale] + nanos/powersOfTen[nanoScale-scale]
	return appendWord(dst, schema.Type{Kind: schema.Time, Scale: scale}, ticks)
}
