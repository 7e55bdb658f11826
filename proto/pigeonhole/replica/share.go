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
	seq      uint16 // of the last box that has left
	recent   wire.Recent
	unsent   []pigeonhole.BoxID
	sending  uint64 // the tag of the first of unsent, once it is in the radio's queue
	beaconAt time.Time
	beacons  int // since the last box
	missedAt time.Time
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
			if slices.Contains(o.recent[:], [4]byte(prefix[:])) {
				o.missedAt = now
			}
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
	return wire.Broadcast{Replica: [4]byte(r.address[:]), Position: wire.Position{Session: r.session, Seq: o.seq}, Recent: o.recent}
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
	b.Seq++
	copy(b.Recent[1:], o.recent[:])
	b.Kind, b.Prefix, b.Recent[0] = wire.Notice, wire.PrefixOf(box.ID), [4]byte(box.ID[:])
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
		copy(o.recent[1:], o.recent[:])
		o.recent[0], o.seq = [4]byte(id[:]), o.seq+1
		o.unsent, o.sending = o.unsent[1:], 0
		o.beaconAt, o.beacons = now.Add(firstBeacon), 0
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
