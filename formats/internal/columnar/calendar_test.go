package columnar

import (
	"testing"
	"time"

	"github.com/pbxtload/pbxtload/schema"
)

func TestDaysAgreeWithPackageTime(t *testing.T) {
	for _, around := range []int64{0, -marchEpochDays, 1 << 31, -1 << 31} {
		for days := around - daysPerEra; days < around+daysPerEra; days++ {
			year, month, day := time.Unix(days*secondsPerDay, 0).UTC().Date()
			if got := packDays(days); got != schema.PackDate(year, int(month), day) {
				t.Fatalf("day %d is %d-%d-%d, not the packed %d", days, year, month, day, got)
			}
		}
	}
}
