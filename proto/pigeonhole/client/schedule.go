package client

import (
	"time"

	"roost/internal/pace"
	"roost/proto/airtime"
	"roost/proto/pigeonhole/internal/wire"
	"roost/proto/reticulum"
)

// Schedule is what the client asks of a replica over one medium, and how often.
type Schedule struct {
	Medium airtime.Medium
	// Thrifty tells callers to save boxes.
	Thrifty bool
	// Credulous tells callers to check neither what the replica keeps nor who else answered a voucher.
	Credulous bool

	InFlight int // queries
	// SerialWrites sends one urgent write and one other at a time, the urgent one whatever else is in flight.
	SerialWrites bool
	// Timeout is the wait for an answer, and TrialTimeout that on a Link or in a
	// mode that may not work. Zero leaves it to the session.
	Timeout, TrialTimeout time.Duration
	// AnswerTime, unless zero, is how long a short answer takes at most on each hop if nothing is lost
	// or waits for airtime. After that the replica is probed, and nothing is repeated until it answers.
	AnswerTime time.Duration
	// ProbeSpacing is the least time between probes of a replica that has lately been out of airtime.
	ProbeSpacing time.Duration
	Retry        Backoff
	// Patience is how many queries in a row may go unanswered before the Link is given up.
	Patience Patience
	// HomeWait is how long work waits for the home before it goes to another replica.
	HomeWait time.Duration
	// IdleLink is how long a Link is kept with nothing to do, or zero for ever.
	IdleLink time.Duration
	// Doubt tries the Link with a read, within DoubtDelay, after an announce that
	// looks like a restart. Past a short burst it does so only every DoubtEvery.
	Doubt                  bool
	DoubtDelay, DoubtEvery time.Duration

	// OtherModeAfter is how many unanswered queries in a row make auto mode try the other way.
	OtherModeAfter int
	// PreferRequests spares Channel's proofs: each Link tries Link requests anew, and subscribes by them.
	PreferRequests bool

	// Window is how many boxes of a stream to subscribe to ahead, IdleWindow how many
	// once it has fallen quiet, and GapWindow how many to look past a gap. A wide
	// window saves queries, but shows the replica which boxes belong together. With
	// none, each box is read first and subscribed to if it is missing.
	Window, IdleWindow, GapWindow int
	// Refill is how many boxes ahead are worth a query of their own.
	Refill int
	// ReadAhead reads the boxes of a bulk follower several at a time.
	ReadAhead bool
	// ReadFirst reads each stream on a new Link, though a subscription brings whatever the replica holds.
	ReadFirst   bool
	Unsubscribe bool // rather than let subscriptions lapse
	// LeastTTL is the shortest subscription that is worth renewing.
	LeastTTL time.Duration
	// Poll is the wait between reads of a stream without push.
	Poll Backoff
	// The least time between two reads of any streams: without push, with it, and with it beside a bridge.
	PollSpacing, RereadSpacing, BridgeSpacing time.Duration
	// BridgePoll, unless zero, is how often a stream that may be on a mixnet is read beside a bridge.
	BridgePoll time.Duration

	// Find asks the neighbours for a replica, besides asking for paths to known ones.
	Find bool
}

// Patience is a count of unanswered queries.
type Patience struct {
	Usual     int
	Spent     int // the replica is probably out of airtime
	WithSpare int // another is in reach
	Doubted   int // after a sign of a restart
}

// Backoff is a wait that doubles with each failure in a row.
type Backoff struct {
	Prompt       int // failures that are tried again at once, before the first wait
	First, Limit time.Duration
	Jitter       bool
}

// Shares of a radio's airtime that reads may use.
const (
	probeShare        = 0.05
	pollShare         = 0.35
	bridgeRereadShare = 0.10
	rereadShare       = 0.005
)

// ScheduleFor is roost's schedule on a medium.
func ScheduleFor(m airtime.Medium) Schedule {
	if !m.Radio() {
		return Schedule{
			InFlight:     wire.MaxInFlight,
			TrialTimeout: 10 * time.Second,
			Retry:        Backoff{First: time.Second, Limit: 30 * time.Second},
			Patience:     Patience{Usual: 3, Spent: 3, WithSpare: 3, Doubted: 1},
			HomeWait:     20 * time.Second,
			Doubt:        true,
			Window:       lookAhead, IdleWindow: lookAhead, GapWindow: 64, Refill: lookAhead / 2,
			OtherModeAfter: 1,
			ReadAhead:      true,
			ReadFirst:      true,
			Unsubscribe:    true,
			LeastTTL:       time.Second,
			Poll:           Backoff{First: 2 * time.Second, Limit: time.Minute},
			BridgePoll:     15 * time.Second,
			Find:           true,
		}
	}
	return Schedule{
		Medium:       m,
		Thrifty:      true,
		InFlight:     2, // answers would only collide with further queries
		SerialWrites: true,
		ProbeSpacing: m.Spacing(wire.ReadSize, probeShare, 0.1),
		AnswerTime:   3*time.Second + 3*m.Airtime(reticulum.MTU),
		Retry:        Backoff{Prompt: 2, First: 8 * time.Second, Limit: 20 * time.Minute, Jitter: true},
		Patience:     Patience{Usual: 6, Spent: 12, WithSpare: 4, Doubted: 3},
		HomeWait:     3 * time.Minute,
		IdleLink:     2 * time.Minute,
		Doubt:        true, DoubtDelay: 10 * time.Second, DoubtEvery: 30 * time.Minute,
		OtherModeAfter: 3, // silence is mostly loss
		PreferRequests: true,
		Window:         4, IdleWindow: 1, GapWindow: maxRequestIDs, Refill: 1,
		LeastTTL:      time.Minute,
		Poll:          Backoff{First: 10 * time.Second, Limit: time.Minute},
		PollSpacing:   m.Spacing(wire.ReadSize, pollShare, 0.1),
		RereadSpacing: m.Spacing(wire.ReadSize, rereadShare, 0.01),
		BridgeSpacing: m.Spacing(wire.ReadSize, bridgeRereadShare, 0.01),
		Find:          true,
	}
}

// schedule is that of the way to the replica in use.
func (c *Client) schedule() *Schedule {
	if c.Ready() {
		return c.link.schedule
	}
	if c.current == nil {
		return c.free
	}
	return c.scheduleTo(c.current)
}

func (c *Client) scheduleTo(k *candidate) *Schedule {
	if path, ok := c.Net.Path(k.Address); ok && c.schedules[path.Interface] != nil {
		return c.schedules[path.Interface]
	}
	return c.free
}

// jitter returns a time between half of d and d, so that neighbours fall out of step.
func (c *Client) jitter(d time.Duration) time.Duration {
	return d - time.Duration(c.Rand.Int64N(int64(d/2)+1))
}

// retryAfter is the wait after some failures in a row.
func (c *Client) retryAfter(failures int) time.Duration {
	retry := c.schedule().Retry
	wait := pace.Backoff(failures-retry.Prompt, retry.First, retry.Limit)
	if failures <= retry.Prompt {
		wait = time.Second
	}
	if retry.Jitter {
		return c.jitter(wait)
	}
	return wait
}

// pollAfter is the wait before reading a stream again that has no push.
func (c *Client) pollAfter(misses int) time.Duration {
	s := c.schedule()
	return pace.Backoff(misses, s.Poll.First, max(s.Poll.Limit, time.Duration(len(c.followers))*s.PollSpacing))
}

// rereadAfter is the wait before reading a stream that waits for a push. Only a
// read makes a replica look elsewhere, which is how mixnet members are heard.
func (c *Client) rereadAfter() time.Duration {
	const specified = 5 * time.Minute
	spacing := c.schedule().RereadSpacing
	if c.knowsBridge() {
		spacing = c.schedule().BridgeSpacing
	}
	return max(specified, time.Duration(len(c.followers))*spacing)
}
