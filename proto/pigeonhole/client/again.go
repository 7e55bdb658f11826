package client

import (
	"slices"
	"time"

	"roost/proto/internal/pace"
	"roost/proto/pigeonhole/internal/wire"
	"roost/proto/reticulum"
)

// maxAgains is how often we ask for one missed box before we listen anew instead.
const maxAgains = 8

// missed is the state of asking for a box whose broadcast we did not hear.
type missed struct {
	askAt time.Time // zero unless it is known to be missed
	asked int
}

// noteMissed finds the boxes that we wait for among those that a replica has just named.
func (c *Client) noteMissed(now time.Time, b wire.Broadcast) {
	for _, f := range c.followers {
		for _, s := range f.window {
			if s.got == nil && s.askAt.IsZero() && slices.Contains(b.Recent[:], [4]byte(s.id[:])) {
				// Others have missed it too, and the first to ask does so for all.
				s.askAt = now.Add(time.Duration(c.Rand.Int64N(int64(c.round() / 2))))
			}
		}
	}
}

// round is about how long it takes to ask for a box and hear it.
func (c *Client) round() time.Duration {
	if m := c.media[c.sharedOn]; m.Radio() {
		return 4*time.Second + 3*m.Airtime(meshWriteBytes)
	}
	return time.Minute
}

// heardAgain keeps us from repeating what a neighbour has just asked.
func (c *Client) heardAgain(now time.Time, again wire.Again) {
	for _, prefix := range again.Prefixes {
		for _, s := range c.slots[prefix] {
			if !s.askAt.IsZero() {
				s.askAt = later(s.askAt, now.Add(c.jitter(2*c.round())))
			}
		}
	}
}

// askAgain asks for the missed boxes whose time has come. It needs no link.
func (c *Client) askAgain(now time.Time) {
	if c.current == nil {
		return
	}
	again := wire.Again{Replica: [4]byte(c.current.Address[:])}
	for _, f := range c.followers {
		for _, s := range f.window {
			switch {
			case s.got != nil || s.askAt.IsZero() || len(again.Prefixes) == wire.MaxAgain:
			case !c.alarm.Due(later(s.askAt, c.repeats.Ready(hearsayBurst))):
			case s.asked == maxAgains:
				s.missed = missed{}
				c.listenSoon(now)
			default:
				s.asked++
				s.askAt = now.Add(c.jitter(pace.Backoff(s.asked, 2*c.round(), 10*time.Minute)))
				c.alarm.Due(s.askAt)
				again.Prefixes = append(again.Prefixes, wire.PrefixOf(s.id))
			}
		}
	}
	if len(again.Prefixes) > 0 {
		c.repeats.Take(now, hearsayRefill/2)
		c.Net.SendPlain(now, c.sharedOn, wire.SharedName, again.Bytes(), reticulum.Options{Class: reticulum.ClassUpkeep, Timeout: c.round()})
	}
}
