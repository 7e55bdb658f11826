package client

import (
	"cmp"
	"slices"
	"time"

	"roost/proto/airtime"
	"roost/proto/pigeonhole"
	"roost/proto/pigeonhole/internal/wire"
	"roost/proto/reticulum"
)

const (
	// lookAhead is how many boxes of a stream have their IDs worked out, at least.
	lookAhead = 8
	// activeFor is how long after its last box a stream counts as active.
	activeFor = 2 * time.Hour
	// gapGrace is how long a later box may arrive before the next one without causing a read.
	gapGrace = 30 * time.Second
	// unanswered covers malformed frames too, which are dropped.
	unanswered = "no usable answer from the replica"
)

// Content is what a box turned out to hold.
type Content struct {
	Data      []byte
	Signature [64]byte // the author's, with which the box can be sealed again and passed on
	Tombstone bool
	Unproven  bool  // with Tombstone: only the replica says so, and the box may yet turn up
	Err       error // the author signed it, but it cannot be read
	Missing   bool  // skipped or, for a Follower with Once set, not found
}

// Follower reads a stream in order. The caller fills in the exported fields.
type Follower struct {
	// At is the next box to read.
	At pigeonhole.ReadCap
	// Limit is how many boxes to read at most, or 0 for no end.
	Limit int
	// Expected says that boxes are about to come, and someone is waiting for them.
	Expected bool
	// Bulk says that they are many, and probably at the replica already.
	Bulk bool
	// Once reads one box without waiting for it.
	Once bool
	// Far, if set, tells whether the author may be on a mixnet, as far as the caller knows.
	Far func(now time.Time) bool
	// Got receives each box. At has already moved on.
	Got func(now time.Time, box pigeonhole.ReadCap, content Content)
	// Overtaken, if set, is told when a box arrives while an earlier one is missing.
	Overtaken func(now time.Time)

	client    *Client
	window    []*slot // from At on
	width     int     // overrides the window until the next box, to look past a gap
	skipping  uint64  // how many boxes not to wait for
	lastBox   time.Time
	reading   *call
	readAt    time.Time
	askedAt   time.Time // zero until the next box has been read
	misses    int
	failures  int
	problem   string
	overtaken bool
	stopped   bool
}

// slot is a box that a follower waits for.
type slot struct {
	owner *Follower
	at    pigeonhole.ReadCap
	id    pigeonhole.BoxID
	until time.Time // when its subscription ends
	got   *Content

	reading *call // ahead of its turn
	absent  bool  // that did not bring it
}

// Follow starts a follower.
func (c *Client) Follow(now time.Time, f *Follower) *Follower {
	f.client = c
	if f.Once {
		f.Limit = 1
	}
	if f.Expected {
		f.lastBox = now
	}
	c.followers = append(c.followers, f)
	f.restart(now)
	c.alarm.Soon()
	return f
}

// Stop ends a follower. It does nothing on nil.
func (f *Follower) Stop() {
	if f == nil || f.stopped {
		return
	}
	c := f.client
	f.stopped = true
	f.reading.cancel()
	for _, s := range f.window {
		c.dropSlot(s)
	}
	f.window = nil
	c.followers = slices.DeleteFunc(c.followers, func(other *Follower) bool { return other == f })
	c.alarm.Soon()
}

// Probe looks further ahead than usual, and reads the next box again.
func (f *Follower) Probe(now time.Time) {
	f.width, f.readAt = f.client.schedule().GapWindow, now
	f.client.alarm.Soon()
}

// SkipThrough stops waiting for the boxes up to a counter. Those that have not
// arrived are delivered as Missing.
func (f *Follower) SkipThrough(counter uint64) {
	if counter >= f.At.Counter() {
		f.skipping = max(f.skipping, counter-f.At.Counter()+1)
		f.client.alarm.Soon()
	}
}

// Furthest returns the counter of the last box that has arrived out of turn.
func (f *Follower) Furthest() (counter uint64, ok bool) {
	for _, s := range slices.Backward(f.window) {
		if s.got != nil {
			return s.at.Counter(), true
		}
	}
	return 0, false
}

// State tells how the next box will come (push, poll, or empty with
// no replica) and what is wrong, if anything.
func (f *Follower) State(now time.Time) (delivery, problem string) {
	switch {
	case !f.client.Ready():
		return "", f.problem
	case len(f.window) == 0 || !f.window[0].until.After(now):
		return "poll", f.problem
	}
	return "push", f.problem
}

// restart schedules the first read on a new link. On a radio a subscription
// brings whatever the replica holds, so the read can wait.
func (f *Follower) restart(now time.Time) {
	c := f.client
	f.readAt, f.misses, f.failures = now, 0, 0
	if f.problem == unanswered {
		f.problem = ""
	}
	if c.Ready() && f.pushable() && !c.schedule().ReadFirst {
		f.readAt = now.Add(c.jitter(c.rereadAfter()))
		if f.Expected && c.knowsBridge() {
			f.readAt = now
		}
	}
}

func (f *Follower) pushable() bool { return !f.Once && f.client.flags().Has(pigeonhole.Push) }

// wanted is how many boxes to subscribe to.
func (f *Follower) wanted(now time.Time) int {
	s := f.client.schedule()
	n := s.Window
	switch {
	case !f.pushable() || s.Window == 0:
		return 0
	case f.width > 0:
		n = f.width
	case now.Sub(f.lastBox) > activeFor && !f.window[0].until.IsZero(): // a new link looks ahead once
		n = s.IdleWindow
	}
	return min(n, len(f.window))
}

// fill computes the IDs of the boxes ahead.
func (f *Follower) fill() {
	c := f.client
	n := max(lookAhead, f.width)
	if f.Limit > 0 {
		n = min(n, f.Limit)
	}
	for len(f.window) < n {
		at := f.At
		if len(f.window) > 0 {
			at = f.window[len(f.window)-1].at.Advance(1)
		}
		s := &slot{owner: f, at: at, id: at.BoxID()}
		f.window = append(f.window, s)
		c.slots[s.id] = append(c.slots[s.id], s)
	}
}

func (c *Client) dropSlot(s *slot) {
	s.reading.cancel()
	c.slots[s.id] = slices.DeleteFunc(c.slots[s.id], func(other *slot) bool { return other == s })
	if len(c.slots[s.id]) == 0 {
		delete(c.slots, s.id)
		if s.got == nil && !s.until.IsZero() && c.link != nil {
			c.link.unwanted = append(c.link.unwanted, s.id)
		}
	}
}

// deliver hands over the finished writes and the boxes whose turn has come.
func (c *Client) deliver(now time.Time) {
	c.finishWrites(now)
	for _, f := range slices.Clone(c.followers) {
		for !f.stopped {
			f.fill()
			if f.skipping > 0 {
				f.skipping--
				f.window[0].got = cmp.Or(f.window[0].got, &Content{Missing: true})
			}
			if f.window[0].got == nil {
				break
			}
			f.advance(now)
		}
		if f.overtaken && !f.stopped {
			f.overtaken = false
			if _, still := f.Furthest(); still && f.Overtaken != nil {
				f.Overtaken(now)
			}
		}
	}
	// Callbacks may have started followers.
	for _, f := range c.followers {
		f.fill()
	}
}

func (f *Follower) advance(now time.Time) {
	c, s := f.client, f.window[0]
	c.dropSlot(s)
	f.reading.cancel()
	if f.window = f.window[1:]; len(f.window) > 0 {
		f.At = f.window[0].at
	} else {
		f.At = s.at.Advance(1)
	}
	f.reading, f.lastBox, f.misses, f.failures, f.problem, f.width = nil, now, 0, 0, "", 0
	f.askedAt = time.Time{}
	if f.Limit == 1 {
		f.Stop()
	} else if f.Limit > 0 {
		f.Limit--
	}
	f.Got(now, s.at, *s.got)
}

// pushed takes a reply that came unasked.
func (c *Client) pushed(now time.Time, id pigeonhole.BoxID, reply []byte) {
	for _, s := range c.slots[id] {
		// The subscription is spent. After a bad push only a read, with its
		// backoff, may ask again: subscribing would bring the same bytes at once.
		switch {
		case !c.take(s, reply):
			s.owner.readAt = now.Add(c.retryAfter(1))
		case c.schedule().Window == 0:
			s.owner.readAt = now
		default:
			s.owner.readAt = now.Add(c.rereadAfter())
		}
		s.owner.noteOrder(now)
	}
	c.alarm.Soon()
}

// noteOrder brings the next read forward when a box has come out of turn.
func (f *Follower) noteOrder(now time.Time) {
	if _, early := f.Furthest(); early && f.window[0].got == nil {
		f.overtaken = true
		if f.misses == 0 {
			f.readAt = now.Add(gapGrace)
		}
	}
}

// take fills a slot from a reply, and reports whether it held a box or a tombstone.
func (c *Client) take(s *slot, reply []byte) bool {
	parse := wire.ParseReply
	if c.usingLocal() {
		parse = wire.ParseOwnReply
	}
	box, code := parse(s.id, reply)
	switch {
	case code == pigeonhole.Tombstone:
		// This reply has no signature. Our own replica checked one when it took the tombstone.
		s.got = &Content{Tombstone: true, Unproven: !c.usingLocal()}
	case code == pigeonhole.Success && box.Tombstone():
		s.got = &Content{Tombstone: true, Signature: box.Signature}
	case code == pigeonhole.Success:
		c.served()
		data, err := s.at.Open(box)
		s.got = &Content{Data: data, Signature: box.Signature, Err: err}
	case code == pigeonhole.NotFound:
		s.owner.problem = ""
	case wire.CodeOf(reply) == pigeonhole.Success:
		s.owner.problem = "the replica sent a box with a bad signature, which was refused"
	default:
		s.owner.problem = code.String()
	}
	if s.got != nil {
		c.withdrawSubscribe(s)
	}
	return s.got != nil
}

// sendReads reads for the followers whose time has come, the longest overdue first.
func (c *Client) sendReads(now time.Time) {
	var due []*Follower
	for _, f := range c.followers {
		if f.reading == nil && f.window[0].got == nil && !c.readsAhead(f.window[0]) && c.alarm.Due(f.readAt) {
			due = append(due, f)
		}
	}
	slices.SortStableFunc(due, func(a, b *Follower) int { return a.readAt.Compare(b.readAt) })
	for _, f := range due {
		if !c.hasRoom() {
			return
		}
		c.read(now, f)
	}
}

func (c *Client) read(now time.Time, f *Follower) {
	s := f.window[0]
	f.askedAt = now
	o := reticulum.Options{Class: airtime.Upkeep, Reply: wire.ReplySize(pigeonhole.MeshSize)}
	f.reading = c.ask(now, wire.ReadQuery(s.id), o, func(now time.Time, reply []byte, answered bool) {
		f.reading = nil
		switch {
		case answered && c.take(s, reply):
			// It was not pushed, so the next one may not be either.
			f.readAt = now
		case answered && wire.CodeOf(reply) == pigeonhole.NotFound:
			f.missed(now, s)
		default:
			f.failures++
			if !answered {
				f.problem = unanswered
			}
			f.readAt = now.Add(c.retryAfter(f.failures))
		}
	})
}

func (f *Follower) missed(now time.Time, s *slot) {
	c := f.client
	f.misses, f.failures = f.misses+1, 0
	switch {
	case f.Once:
		s.got = cmp.Or(s.got, &Content{Missing: true})
	case !f.pushable() || c.link.refused && !s.until.After(now):
		f.readAt = now.Add(c.pollAfter(f.misses))
	case f.Expected && c.knowsBridge():
		f.readAt = now.Add(min(c.rereadAfter(), 4*c.pollAfter(f.misses)))
	default:
		f.readAt = now.Add(c.rereadAfter())
	}
	if f.pushable() && c.schedule().Window == 0 {
		c.subscribe(now, []*slot{s})
	}
}
