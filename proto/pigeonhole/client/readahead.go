package client

import (
	"time"

	"roost/proto/airtime"
	"roost/proto/pigeonhole"
	"roost/proto/pigeonhole/internal/wire"
	"roost/proto/reticulum"
)

// A push takes a Channel packet for every 400 bytes, and each of those a signed proof. So on a
// wire the boxes of a bulk follower are read, several at a time, and only those that are absent are subscribed to.

// maxAhead leaves room for writes, since a stock bridge may hold a read until its mixnet answers.
const maxAhead = wire.MaxInFlight - 2

// readsAhead reports whether a box is to be read so, before anything else is tried.
func (c *Client) readsAhead(s *slot) bool {
	return s.owner.Bulk && !s.absent && c.link.session != nil && c.link.schedule.ReadAhead
}

func (c *Client) sendReadsAhead(now time.Time) {
	for _, f := range c.followers {
		for _, s := range f.window {
			if s.got == nil && s.reading == nil && c.readsAhead(s) && c.link.inFlight < maxAhead && c.hasRoom() {
				c.readAhead(now, s)
			}
		}
	}
}

func (c *Client) readAhead(now time.Time, s *slot) {
	o := reticulum.Options{Class: airtime.Upkeep, Reply: wire.ReplySize(pigeonhole.MixnetSize)}
	s.reading = c.ask(now, wire.ReadQuery(s.id), o, func(_ time.Time, reply []byte, answered bool) {
		s.reading = nil
		s.absent = !answered || !c.take(s, reply)
	})
}
