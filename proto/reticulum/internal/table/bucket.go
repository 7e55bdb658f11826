package table

import "time"

// Bucket limits a rate. It starts full. The last spending may overdraw it, so
// that a packet dearer than the whole bucket is slowed rather than barred.
type Bucket struct {
	Burst   time.Duration
	PerHour time.Duration
	spent   time.Duration
	at      time.Time
}

// Take spends cost and reports true, unless the bucket is empty.
func (b *Bucket) Take(now time.Time, cost time.Duration) bool {
	if b.Ready(now).After(now) {
		return false
	}
	if b.spent > 0 {
		b.spent = time.Duration(max(0, float64(b.spent)-now.Sub(b.at).Hours()*float64(b.PerHour)))
	}
	b.spent += cost
	b.at = now
	return true
}

// Refund gives back what an earlier Take spent.
func (b *Bucket) Refund(cost time.Duration) { b.spent = max(0, b.spent-cost) }

// Ready is the first time, from now on, at which Take succeeds.
func (b *Bucket) Ready(now time.Time) time.Time {
	if b.spent <= b.Burst {
		return now
	}
	ready := b.at.Add(time.Duration(float64(b.spent-b.Burst) / float64(b.PerHour) * float64(time.Hour)))
	if ready.Before(now) {
		return now
	}
	return ready
}
