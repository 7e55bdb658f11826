package reticulum

import "time"

// A crowd is the links opened to a radio in one rush. A radio's queue is fair to
// each link, and links are free, so a flood of new ones would always go first.
// While the rush lasts, its links are served after those that came before it.
type crowd struct {
	rush    int       // numbers the runs of arrivals with no lull between them
	calmsAt time.Time // each arrival puts this off
}

// arrive counts a link request, and returns its rush.
func (c *crowd) arrive(now time.Time) int {
	if c.calmsAt.Before(now) {
		c.rush, c.calmsAt = c.rush+1, now
	}
	c.calmsAt = now.Add(min(c.calmsAt.Sub(now)+arrivalCost, (crowdBurst+4)*arrivalCost))
	return c.rush
}

// holds reports whether the links of a rush are a crowd now.
func (c *crowd) holds(now time.Time, rush int) bool {
	return rush == c.rush && c.calmsAt.Sub(now) > crowdBurst*arrivalCost
}
