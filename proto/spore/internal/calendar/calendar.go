// Package calendar decides whether to believe the wall clock, and what date to put on the wire
// when not (§5.7).
//
// The two errors are not alike. A date that is too late costs nothing, since stores clamp how
// long they hold mail; one that is too early makes mail expire unread. So a node in doubt drops
// nothing as expired, and writes the latest date that it has reason to believe.
package calendar

import "time"

const (
	hour = int64(time.Hour / time.Second)

	earliest   = 1577836800     // 2020: a clock before this was never set
	tolerance  = hour           // the life of an ANNOUNCE
	longestOff = 30 * 24 * hour // the steady clock may stand still while the node is off
	memory     = 6 * time.Hour  // how long a neighbour's word counts
)

// A Calendar compares the wall clock with the steady clock and with the neighbours'. Dates are
// Unix seconds. The exported fields, which are to be stored, are dates less the steady clock.
type Calendar struct {
	Own, Mesh       int64
	HasOwn, HasMesh bool

	agreed, disputed time.Time
}

func near(a, b int64) bool { return max(a-b, b-a) <= tolerance }

func recent(now, t time.Time) bool { return !t.IsZero() && now.Sub(t) < memory }

func (c *Calendar) jumped(now time.Time, wall int64) bool {
	drift := wall - now.Unix() - c.Own
	return wall < earliest || c.HasOwn && (drift < -tolerance || drift > longestOff)
}

// Confirmed reports whether a neighbour has lately shown the same date as the wall clock.
func (c *Calendar) Confirmed(now time.Time, wall int64) bool {
	return recent(now, c.agreed) && !c.jumped(now, wall)
}

// Trusted is false if the wall clock is unset, has jumped, or is ahead of every neighbour's. A
// clock that is merely behind can be trusted to say what has expired.
func (c *Calendar) Trusted(now time.Time, wall int64) bool {
	return !c.jumped(now, wall) && (recent(now, c.agreed) || !recent(now, c.disputed))
}

// Date is the date to write.
func (c *Calendar) Date(now time.Time, wall int64) int64 {
	if c.Confirmed(now, wall) || !c.HasMesh && !c.jumped(now, wall) {
		return wall
	}
	own, mesh := now.Unix()+c.Own, now.Unix()+c.Mesh
	if c.HasOwn && c.HasMesh && near(own, mesh) {
		return own
	}
	date := max(wall, 0)
	if c.HasOwn {
		date = max(date, own)
	}
	if c.HasMesh {
		date = max(date, mesh)
	}
	return date
}

// Follow accepts a wall clock that has not jumped. It reports whether c is worth storing.
func (c *Calendar) Follow(now time.Time, wall int64) bool {
	return !c.jumped(now, wall) && set(&c.Own, &c.HasOwn, wall-now.Unix())
}

// Hear takes the reading of a neighbour's wall clock. It reports whether c is worth storing.
func (c *Calendar) Hear(now time.Time, wall, theirs int64) bool {
	if wall >= earliest && near(wall, theirs) {
		c.agreed, c.HasMesh = now, false
		return set(&c.Own, &c.HasOwn, wall-now.Unix())
	}
	if theirs < wall {
		c.disputed = now
	}
	return theirs >= earliest && !c.Confirmed(now, wall) && set(&c.Mesh, &c.HasMesh, theirs-now.Unix())
}

// Overhear takes a date that may be second-hand. It can confirm the wall clock or stand in for
// one that is unset, but never disputes it: two nodes would keep each other's error alive.
func (c *Calendar) Overhear(now time.Time, wall, theirs int64) bool {
	if wall >= earliest && !near(wall, theirs) {
		return false
	}
	return c.Hear(now, wall, theirs)
}

func set(offset *int64, has *bool, to int64) (moved bool) {
	if *has && max(*offset-to, to-*offset) < tolerance/4 {
		return false
	}
	*offset, *has = to, true
	return true
}
