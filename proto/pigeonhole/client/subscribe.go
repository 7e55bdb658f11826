package client

import (
	"slices"
	"time"

	"roost/proto/airtime"
	"roost/proto/pigeonhole"
	"roost/proto/pigeonhole/internal/wire"
	"roost/proto/reticulum"
)

const (
	// The IDs that fit one packet.
	maxRequestIDs = 12
	maxChannelIDs = 13
	// refusedRetry is how long streams poll after a replica would take no more IDs.
	refusedRetry = 10 * time.Minute
)

// subscriptions is the state of subscribing on one link.
type subscriptions struct {
	batch           []*slot // of subscribing
	subscribing     *call
	failures        int
	retryAt         time.Time
	ttl             time.Duration // as last granted
	subscribedUntil time.Time     // the replica may push until then
	refused         bool
	unwanted        []pigeonhole.BoxID
}

func (c *Client) unsubscribeAll() {
	for _, f := range c.followers {
		for _, s := range f.window {
			s.until = time.Time{}
		}
	}
}

func (c *Client) sendSubscriptions(now time.Time) {
	l := c.link
	if len(l.unwanted) > 0 && c.hasRoom() {
		if l.schedule.Unsubscribe {
			n := min(len(l.unwanted), maxChannelIDs)
			c.ask(now, wire.Query{Op: wire.Unsubscribe, Body: wire.AppendIDs(nil, l.unwanted[:n])},
				reticulum.Options{Class: airtime.Upkeep, Reply: 1}, func(time.Time, []byte, bool) {})
			l.unwanted = l.unwanted[n:]
		} else {
			l.unwanted = nil
		}
	}
	if l.subscribing != nil || !c.alarm.Due(l.retryAt) || l.inFlight >= wire.MaxInFlight || l.silent() {
		return
	}
	if batch := c.nextBatch(now); len(batch) > 0 {
		l.subscribing, l.batch = c.subscribe(now, batch), batch
	}
}

// withdrawSubscribe takes back a subscribe that still waits for airtime and
// names a box that has just come, which the replica would push again.
func (c *Client) withdrawSubscribe(s *slot) {
	l := c.link
	if l != nil && l.session != nil && l.subscribing != nil && !l.subscribing.left() && slices.Contains(l.batch, s) &&
		!l.subscribing.remote.Channel {
		l.subscribing.cancel()
		l.subscribing = nil
	}
}

// nextBatch returns a packet's worth of boxes to subscribe to, if any stream is
// about to be left without. Whatever else is worth having rides along, nearest
// boxes first, so that renewals fall together.
func (c *Client) nextBatch(now time.Time) []*slot {
	l := c.link
	margin, room := l.ttl/20, maxChannelIDs
	if !c.useChannel(wire.Subscribe) {
		room = maxRequestIDs
	}
	// Leave every stream its next box before any gets a window.
	depth := max(1, wire.MaxSubscriptions/max(1, len(c.followers)))
	if l.session == nil {
		room, depth = wire.MaxSubscriptions, wire.MaxSubscriptions
	}
	var needed, extra []*slot
	for _, f := range c.followers {
		for i, s := range f.window[:min(f.wanted(now), depth)] {
			pressing := i < l.schedule.Refill || f.width > 0
			switch {
			case s.got != nil, c.readsAhead(s):
			case pressing && c.alarm.Due(s.until.Add(-margin)):
				needed = append(needed, s)
			case s.until.Before(now.Add(l.ttl/2 + time.Second)):
				extra = append(extra, s)
			}
		}
	}
	if len(needed) == 0 {
		return nil
	}
	batch := slices.Concat(nearestFirst(needed), nearestFirst(extra))
	return batch[:min(len(batch), room)]
}

func nearestFirst(slots []*slot) []*slot {
	slices.SortStableFunc(slots, func(a, b *slot) int {
		return int(a.at.Counter()-a.owner.At.Counter()) - int(b.at.Counter()-b.owner.At.Counter())
	})
	return slots
}

func (c *Client) subscribe(now time.Time, batch []*slot) *call {
	l := c.link
	ids := make([]pigeonhole.BoxID, len(batch))
	for i, s := range batch {
		ids[i] = s.id
	}
	l.subscribedUntil = now.Add(wire.MaxTTL)
	o := reticulum.Options{Class: airtime.Upkeep, Reply: wire.GrantedSize}
	return c.ask(now, wire.SubscribeQuery(ids), o, func(now time.Time, reply []byte, answered bool) {
		l.subscribing = nil
		if !answered {
			l.failures++
			l.retryAt = now.Add(c.retryAfter(l.failures))
			return
		}
		taken, ttl := wire.ParseGranted(reply)
		if ttl < l.schedule.LeastTTL {
			taken = 0 // not worth renewing
		}
		taken = min(taken, len(batch))
		l.failures, l.ttl, l.refused = 0, ttl, taken < len(batch)
		for _, s := range batch[:taken] {
			s.until = now.Add(ttl)
		}
		for _, s := range batch[taken:] {
			l.retryAt = now.Add(refusedRetry)
			if f := s.owner; s.at == f.At {
				f.readAt = now.Add(c.pollAfter(f.misses))
			}
		}
	})
}
