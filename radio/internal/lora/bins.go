package lora

import "time"

const (
	// BinLength is the step in which the firmware sums airtime.
	BinLength = 7500 * time.Millisecond
	binCount  = int64(time.Hour / BinLength)
)

// Bins sums airtime as the firmware does. The zero value is empty.
type Bins struct {
	bins [binCount]struct {
		number  int64
		airtime time.Duration
	}
}

// Add counts airtime in the bin of the instant at.
func (b *Bins) Add(at time.Time, airtime time.Duration) {
	number := binNumber(at)
	bin := &b.bins[binIndex(number)]
	if bin.number != number {
		bin.number, bin.airtime = number, 0
	}
	bin.airtime += airtime
}

// Short is the share of 15 seconds held by the current and the previous bin.
func (b *Bins) Short(now time.Time) float64 { return b.share(now, 2) }

// Long is the share of the hour held by all the bins.
func (b *Bins) Long(now time.Time) float64 { return b.share(now, binCount) }

func (b *Bins) share(now time.Time, count int64) float64 {
	var sum time.Duration
	last := binNumber(now)
	for number := last - count + 1; number <= last; number++ {
		if bin := b.bins[binIndex(number)]; bin.number == number {
			sum += bin.airtime
		}
	}
	return float64(sum) / float64(time.Duration(count)*BinLength)
}

func binNumber(at time.Time) int64 { return at.UnixMilli() / BinLength.Milliseconds() }

// binIndex also serves instants before 1970, whose numbers are negative.
func binIndex(number int64) int64 { return (number%binCount + binCount) % binCount }
