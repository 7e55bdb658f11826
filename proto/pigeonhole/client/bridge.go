package client

import (
	"slices"
	"time"

	"roost/proto/pigeonhole"
)

// A box that was written on a mixnet enters the mesh only when a read for it
// misses. So where a bridge can be asked for free, streams are polled although
// they are subscribed to.

// pollBridge reads the stream that has waited longest. One such read is in flight
// at a time, since a stock bridge answers it only when its mixnet has, and writes must get past.
func (c *Client) pollBridge(now time.Time) {
	every := c.schedule().BridgePoll
	if every == 0 || !c.hasRoom() || c.link.polling != nil && !c.link.polling.over || !c.hasFreeBridge() {
		return
	}
	var next *Follower
	for _, f := range c.followers {
		switch {
		case f.Once, f.reading != nil, f.window[0].got != nil, f.failures > 0:
		case f.Far != nil && !f.Far(now):
			c.alarm.Due(now.Add(every)) // that changes with time alone
		case c.alarm.Due(f.askedAt.Add(every)) && (next == nil || f.askedAt.Before(next.askedAt)):
			next = f
		}
	}
	if next != nil {
		c.read(now, next)
		c.link.polling = next.reading
	}
}

func (c *Client) isInReach(k *candidate) bool { return k == c.current || c.hasPath(k) }

func (c *Client) knowsBridge() bool {
	return slices.ContainsFunc(c.known, func(k *candidate) bool {
		return k.Flags.Has(pigeonhole.Bridge) && c.isInReach(k)
	})
}

// hasFreeBridge reports whether a bridge may be in reach that no radio of ours leads to.
func (c *Client) hasFreeBridge() bool {
	if c.usingLocal() && c.Local.IsBridge() {
		return true
	}
	return slices.ContainsFunc(c.known, func(k *candidate) bool {
		// A Python replica's path response has no flags, so until its next announce it may be one.
		mayBeBridge := k.Flags == 0 || k.Flags.Has(pigeonhole.Bridge)
		return mayBeBridge && c.isInReach(k) && c.scheduleTo(k).BridgePoll > 0
	})
}
