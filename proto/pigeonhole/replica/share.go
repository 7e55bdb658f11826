package replica

import (
	"slices"
	"time"

	"roost/proto/pigeonhole"
	"roost/proto/pigeonhole/internal/wire"
	"roost/proto/reticulum"
)

const (
	maxSuccessors = 4096
	maxUnsent     = 256
	// A beacon follows the last box of a burst, so that a listener who missed
	// the box soon knows. While boxes are being missed a second one follows.
	firstBeacon  = 10 * time.Second
	secondBeacon = 75 * time.Second
	lossyFor     = 3 * time.Hour
	// Anyone can ask for a repeat, so only the last few boxes are repeated, and each only so often.
	repeatable = 32
	maxRepeats = 10
)

// sharing is the replica's state for shared delivery.
type sharing struct {
	session    uint16
	listeners  []*client
	successors map[wire.Prefix]wire.Prefix // the next box of a stream, as its writer told us
}

// broadcaster is one radio's state for shared delivery. It hands the radio one
// box at a time, so that requests for a box that has yet to leave add nothing.
type broadcaster struct {
	seq      uint16    // of the last box that has left
	history  []*shared // newest first
	unsent   []pigeonhole.BoxID
	sending  uint64 // the tag of the first of unsent, once it is in the radio's queue
	beaconAt time.Time
	beacons  int // since the last box
	missedAt time.Time
}

// shared is a box that has been broadcast.
type shared struct {
	id      pigeonhole.BoxID
	leftAt  time.Time
	repeats int
}

func (o *outlet) shared(prefix wire.Prefix) *shared {
	if i := slices.IndexFunc(o.history, func(s *shared) bool { return wire.PrefixOf(s.id) == prefix }); i >= 0 {
		return o.history[i]
	}
	return nil
}

// again repeats boxes for listeners who missed them.
func (r *Replica) again(now time.Time, o *outlet, prefixes []wire.Prefix) {
	for _, prefix := range prefixes {
		s := o.shared(prefix)
		// A request that comes on the heels of a repeat was waiting for the channel during it.
		if s == nil || s.repeats >= maxRepeats || s.repeats > 0 && now.Sub(s.leftAt) < 2*time.Second+r.media[o.id].Airtime(announceBytes) {
			continue
		}
		o.missedAt = now
		r.shareOn(o, s.id)
	}
}

// listen replaces what a client waits for. Boxes that we hold go out again.
func (r *Replica) listen(now time.Time, c *client, body []byte) []byte {
	prefixes, ok := wire.ParsePrefixes(body)
	o := r.outlet(c.info.Interface)
	if !ok || !r.Share || o == nil || !r.media[o.id].Radio() || c.info.Hops != 1 {
		return invalid
	}
	if c.listened == nil {
		r.listeners = append(r.listeners, c)
		r.unsubscribe(c, nil)
		r.Net.SetKeepalive(c.link, wire.ListenInterval+time.Hour, wire.ListenLifetime)
	}
	c.listened = map[wire.Prefix]bool{}
	for _, prefix := range prefixes {
		c.listened[prefix] = true
		if held, ok := r.Store.BoxByPrefix(prefix); ok {
			r.shareOn(o, held.ID)
		}
	}
	if o.beaconAt.IsZero() {
		o.beaconAt = now.Add(wire.BeaconInterval)
	}
	r.alarm.Soon()
	return wire.Position{Session: r.session, Seq: o.seq}.Bytes()
}

// writeShared is a write that names the stream's next box. When the box is
// about to be broadcast where the writer listens, that is the only answer.
func (r *Replica) writeShared(now time.Time, c *client, body []byte, reply replyFunc) {
	const skip = len(wire.Prefix{})
	if len(body) < skip+96 {
		reply(now, invalid)
		return
	}
	id := pigeonhole.BoxID(body[skip:])
	_, repeat := r.Store.Box(id)
	code := r.write(now, c, body[skip:], nil)
	if code == pigeonhole.Success && !repeat {
		r.noteSuccessor(id, wire.Prefix(body))
		if o := r.outlet(c.info.Interface); o != nil && len(o.unsent) == 1 && o.unsent[0] == id {
			return
		}
	}
	reply(now, wire.CodeReply(code))
}

// NoteSuccessor lets the node's own client name the box that follows one it writes.
func (r *Replica) NoteSuccessor(id, next pigeonhole.BoxID) { r.noteSuccessor(id, wire.PrefixOf(next)) }

func (r *Replica) noteSuccessor(id pigeonhole.BoxID, next wire.Prefix) {
	if len(r.listeners) == 0 {
		return
	}
	if len(r.successors) == maxSuccessors {
		clear(r.successors)
	}
	r.successors[wire.PrefixOf(id)] = next
}

// share queues a new box on each radio where someone listens for it.
func (r *Replica) share(id pigeonhole.BoxID) {
	for _, c := range r.listeners {
		if o := r.outlet(c.info.Interface); o != nil && c.listened[wire.PrefixOf(id)] {
			r.shareOn(o, id)
		}
	}
}

func (r *Replica) shareOn(o *outlet, id pigeonhole.BoxID) {
	if len(o.unsent) < maxUnsent && !slices.Contains(o.unsent, id) {
		o.unsent = append(o.unsent, id)
		r.alarm.Soon()
	}
}

func (o *outlet) beacon(r *Replica) wire.Broadcast {
	b := wire.Broadcast{Replica: [4]byte(r.address[:]), Position: wire.Position{Session: r.session, Seq: o.seq}}
	for i, s := range o.history[:min(len(o.history), len(b.Recent))] {
		b.Recent[i] = [4]byte(s.id[:])
	}
	return b
}

func (r *Replica) sendBroadcast(now time.Time, o *outlet, b wire.Broadcast, options reticulum.Options) {
	r.Net.SendPlain(now, o.id, wire.SharedName, b.Bytes(), options)
}

func (r *Replica) broadcast(now time.Time, o *outlet) {
	for o.sending == 0 && len(o.unsent) > 0 {
		if held, ok := r.Store.Box(o.unsent[0]); ok {
			r.broadcastBox(now, o, held.Box)
		} else {
			o.unsent = o.unsent[1:]
		}
	}
	if o.sending != 0 || o.beaconAt.IsZero() || !r.alarm.Due(o.beaconAt) {
		return
	}
	if !slices.ContainsFunc(r.listeners, func(c *client) bool { return c.info.Interface == o.id }) {
		o.beaconAt = time.Time{}
		return
	}
	r.sendBroadcast(now, o, o.beacon(r), reticulum.Options{Class: reticulum.ClassAnswer, Key: "beacon"})
	o.beacons++
	if o.beaconAt = now.Add(wire.BeaconInterval); o.beacons == 1 && now.Sub(o.missedAt) < lossyFor {
		o.beaconAt = now.Add(secondBeacon)
	}
	r.alarm.Due(o.beaconAt)
}

func (r *Replica) broadcastBox(now time.Time, o *outlet, box pigeonhole.Box) {
	b := o.beacon(r)
	b.Kind, b.Prefix = wire.Notice, wire.PrefixOf(box.ID)
	if o.shared(b.Prefix) == nil {
		copy(b.Recent[1:], b.Recent[:])
		b.Seq, b.Recent[0] = b.Seq+1, [4]byte(box.ID[:])
	}
	if box.Size() <= wire.MaxSharedSize {
		b.Kind, b.Body = wire.SharedBox, slices.Concat(box.Signature[:], box.Ciphertext)
		if _, known := r.successors[b.Prefix]; known {
			b.Kind = wire.RolledBox
		}
	}
	o.sending = r.tag()
	r.sendBroadcast(now, o, b, reticulum.Options{Class: reticulum.ClassAnswer, Tag: o.sending})
}

// Left tells the replica that a tagged packet is out of a radio's queue, sent or given up.
func (r *Replica) Left(now time.Time, tag uint64) {
	for _, o := range r.outlets {
		if tag == 0 || o.sending != tag {
			continue
		}
		id := o.unsent[0]
		o.unsent, o.sending = o.unsent[1:], 0
		if s := o.shared(wire.PrefixOf(id)); s != nil {
			s.leftAt, s.repeats = now, s.repeats+1
		} else {
			o.history = slices.Insert(o.history[:min(len(o.history), repeatable-1)], 0, &shared{id: id, leftAt: now})
			o.seq, o.beaconAt, o.beacons = o.seq+1, now.Add(firstBeacon), 0
		}
		r.roll(o, wire.PrefixOf(id))
		r.alarm.Soon()
	}
}

// roll moves the listeners of a box that has just left on to its successor.
func (r *Replica) roll(o *outlet, prefix wire.Prefix) {
	next, known := r.successors[prefix]
	moved := false
	for _, c := range r.listeners {
		if c.info.Interface == o.id && c.listened[prefix] {
			if delete(c.listened, prefix); known {
				c.listened[next], moved = true, true
			}
		}
	}
	if !moved {
		return
	}
	if held, ok := r.Store.BoxByPrefix(next); ok {
		r.shareOn(o, held.ID)
	}
}
