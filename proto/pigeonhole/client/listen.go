package client

import (
	"bytes"
	"slices"
	"time"

	"roost/proto/internal/pace"
	"roost/proto/pigeonhole"
	"roost/proto/pigeonhole/internal/wire"
	"roost/proto/reticulum"
)

const (
	// maxListened is how many prefixes fit one packet. With more streams than
	// that we subscribe in the stock way.
	maxListened = 48
	// So many unanswered listens, with no broadcast for so long, show that the replica no longer shares.
	giveUpListening = 8
	giveUpAfter     = 6 * time.Hour
	// Broadcasts are not authenticated, so what they can make us send is limited:
	// one query for each hearsayRefill, after a burst.
	hearsayRefill = 3 * time.Minute
	hearsayBurst  = 40 * time.Minute
)

// listener is the state of shared delivery on one link.
type listener struct {
	listening bool // the replica has taken a listen
	position  wire.Position
	renewAt   time.Time
	heardAt   time.Time // the last broadcast, or answer to a listen
	hearsay   pace.Bucket
}

// sharing reports whether shared delivery applies: a roost replica, in direct range on a radio.
func (c *Client) sharing() bool {
	if c.Policy != Shared || !c.Ready() || c.link.session == nil || !c.current.Shares {
		return false
	}
	s := c.link.session
	return s.Info.Hops == 1 && c.media[s.Info.Interface].Radio() && len(c.followers) <= maxListened
}

func (c *Client) renewSoon() {
	if c.link != nil {
		c.link.renewAt = time.Time{}
	}
}

func (c *Client) stopListening() {
	c.link.listening = false
	c.Net.SetKeepalive(c.link.session.Link, 0, 0)
	c.unsubscribeAll()
}

// listen tells the replica all the boxes that we wait for, in place of the last list.
func (c *Client) listen(now time.Time) {
	l := c.link
	var batch []*slot
	due := !l.listening || c.alarm.Due(l.renewAt) || c.alarm.Due(l.heardAt.Add(3*wire.BeaconInterval+time.Minute))
	for _, f := range c.followers {
		for i, s := range f.window[:f.wanted(now)] {
			if s.got == nil {
				batch = append(batch, s)
				due = due || i == 0 && s.until.IsZero()
			}
		}
	}
	if !due {
		return
	}
	batch = nearestFirst(batch)[:min(len(batch), maxListened)]
	c.unsubscribeAll()
	var body []byte
	for _, s := range batch {
		prefix := wire.PrefixOf(s.id)
		body, s.until = append(body, prefix[:]...), now.Add(wire.ListenLifetime)
	}
	o := reticulum.Options{Class: reticulum.ClassUpkeep, Reply: 4}
	l.subscribing = c.ask(now, wire.Query{Op: wire.Listen, Body: body}, o, func(now time.Time, reply []byte, answered bool) {
		l.subscribing = nil
		if c.link == l {
			c.listened(now, reply, answered)
		}
	})
}

func (c *Client) listened(now time.Time, reply []byte, answered bool) {
	l := c.link
	position, ok := wire.ParsePosition(reply)
	if !ok {
		l.failures++
		l.retryAt, l.renewAt = now.Add(c.retryAfter(l.failures)), time.Time{}
		if answered || l.failures >= giveUpListening && now.Sub(c.current.sharedAt) > giveUpAfter {
			c.update(c.current, func(k *Known) { k.Shares = false })
			c.stopListening()
		}
		return
	}
	if !l.listening || int16(position.Seq-l.position.Seq) > 0 || position.Session != l.position.Session {
		l.position = position
	}
	l.listening, l.failures, l.heardAt = true, 0, now
	l.renewAt = now.Add(wire.ListenInterval - c.jitter(20*time.Minute))
	c.Net.SetKeepalive(l.session.Link, wire.ListenInterval+time.Hour, wire.ListenLifetime)
}

func (c *Client) heardBroadcast(now time.Time, e reticulum.PlainReceived) {
	if again, ok := wire.ParseAgain(e.Data); ok {
		c.heardAgain(now, again)
		return
	}
	b, ok := wire.ParseBroadcast(e.Data)
	i := slices.IndexFunc(c.known, func(k *candidate) bool { return [4]byte(k.Address[:]) == b.Replica })
	if !ok || i < 0 || !c.media[e.Interface].Radio() {
		return
	}
	c.alarm.Soon()
	c.update(c.known[i], func(k *Known) { k.Shares = true })
	c.known[i].sharedAt = now
	if b.Kind != wire.Beacon {
		c.heardBox(now, b, c.known[i] == c.current)
	}
	if c.known[i] != c.current {
		return
	}
	c.sharedOn = e.Interface
	c.noteMissed(now, b)
	if c.link != nil && c.link.listening {
		c.keepInStep(now, b)
	}
}

// heardBox takes a broadcast box, which proves itself whoever sent it.
func (c *Client) heardBox(now time.Time, b wire.Broadcast, ours bool) {
	for _, s := range c.slots[b.Prefix] {
		f := s.owner
		if s.got != nil {
			continue
		}
		if b.Kind == wire.Notice {
			s.missed = missed{askAt: now.Add(wire.ListenInterval)} // to ask would only bring the notice again
			if ours && c.Ready() && s.at == f.At && f.reading == nil && c.link.hearsay.Allow(now, hearsayRefill, hearsayBurst) {
				f.readAt = now
			}
			continue
		}
		problem := f.problem
		if !c.take(s, slices.Concat(wire.CodeReply(pigeonhole.Success), b.Body)) {
			f.problem = problem // anyone could have sent it
			continue
		}
		f.rolling = b.Kind == wire.RolledBox
		if i := slices.Index(f.window, s); f.rolling && ours && i+1 < len(f.window) && !s.until.IsZero() {
			f.window[i+1].until = s.until
		}
		f.readAt = now.Add(c.rereadAfter())
		f.noteOrder(now)
	}
	// Only the replica can have had our box, and it stores before it sends.
	for _, w := range c.writes {
		if w.call != nil && wire.PrefixOf(w.Box.ID) == b.Prefix && bytes.Equal(b.Body, slices.Concat(w.Box.Signature[:], w.Box.Ciphertext)) {
			w.call.cancel()
			w.call, w.finished, w.code = nil, true, pigeonhole.Success
			c.link.silences = 0
		}
	}
}

// keepInStep listens again after missing more boxes than a broadcast names, and reconnects after a restart.
func (c *Client) keepInStep(now time.Time, b wire.Broadcast) {
	l := c.link
	if b.Session != l.position.Session {
		if l.hearsay.Allow(now, hearsayBurst/2, hearsayBurst) {
			c.current.retryAt = now.Add(c.jitter(30 * time.Second))
			c.disconnect(now)
		}
		return
	}
	if int(int16(b.Seq-l.position.Seq)) > len(b.Recent) {
		c.listenSoon(now)
	}
	l.position.Seq, l.heardAt = b.Seq, now
}

// listenSoon brings the next listen forward, as far as hearsay may.
func (c *Client) listenSoon(now time.Time) {
	l := c.link
	if soon := now.Add(c.jitter(6 * time.Second)); l != nil && l.subscribing == nil && soon.Before(l.renewAt) {
		l.renewAt = later(soon, l.hearsay.Ready(hearsayBurst))
		l.hearsay.Take(now, hearsayRefill)
	}
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
