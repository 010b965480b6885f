package schema

// A packed year has 13 months of 32 days, so that MySQL's zero months and days
// fit and words sort as their dates do.
const (
	daysPerMonth  = 32
	daysPerYear   = 13 * daysPerMonth
	secondsPerDay = 24 * 60 * 60
)

var ticksPerSecond = [...]int64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9}

// PackDate returns the word of a Date. The zero date is 0.
func PackDate(year, month, day int) int64 {
	return int64(year)*daysPerYear + int64(month*daysPerMonth+day)
}

// UnpackDate reverses PackDate.
func UnpackDate(date int64) (year, month, day int) {
	years, days := floorDivide(date, daysPerYear)
	return int(years), int(days / daysPerMonth), int(days % daysPerMonth)
}

// PackDateTime returns the word of a DateTime or Timestamp of the given scale, from
// a packed date, the second of the day and the fraction in 10^-scale seconds.
// At scale 6 a word holds the years within ±256,000.
func PackDateTime(date, second, fraction int64, scale int) int64 {
	return (date*secondsPerDay+second)*ticksPerSecond[scale] + fraction
}

// UnpackDateTime reverses PackDateTime.
func UnpackDateTime(word int64, scale int) (date, second, fraction int64) {
	if scale > 0 {
		word, fraction = floorDivide(word, ticksPerSecond[scale])
	}
	date, second = floorDivide(word, secondsPerDay)
	return date, second, fraction
}

func floorDivide(n, by int64) (quotient, rest int64) {
	quotient, rest = n/by, n%by
	if rest < 0 {
		return quotient - 1, rest + by
	}
	return quotient, rest
}
