package spore

import (
	"fmt"
	"time"

	"roost/proto/spore/internal/custody"
	"roost/proto/spore/internal/envelope"
	"roost/proto/spore/internal/seal"
)

// build makes a copy of a message and sends it or, lacking a prekey or mixes, leaves it waiting.
func (ob *outbox) build(o *outgoing) {
	switch {
	case o.Mix && len(ob.peers.mixes(o.Dest)) < onionMixes:
		ob.report(o, Queued, "waits for two mixes to be heard")
		ob.after(&o.timer, floodEvery, func() { ob.build(o) })
		return
	case o.Direct && !o.Clear && !ob.canSeal(o.Dest):
		ob.report(o, Queued, "waits for the recipient's key, which comes with its announce or invite")
		return
	case o.Content == nil && o.State != Queued && len(o.IDs) > 0 && !ob.outdated(o) && !ob.fileLasts(o.File):
		ob.schedule(o) // it is too late for another offer, but the one that has left may yet be taken up
		return
	}
	if fresh := expiryAfter(ob.date(), mailLife); int64(fresh)-int64(o.Expiry) > int64(day.Seconds()) {
		o.Expiry, o.Made, o.Unconfirmed = fresh, ob.now, !ob.calendar.Confirmed(ob.now, ob.wall)
	}
	e, problem := ob.compose(o)
	if problem != "" {
		ob.report(o, Failed, problem)
		ob.finish(o)
		return
	}
	if o.Stamp > 0 && len(o.IDs) == 0 {
		ob.mine(o, e)
		return
	}
	e = e.Sign(ob.me.key)
	if ob.archive.seen(e.ID()) && !o.Mix { // relays would take it for the copy that they had
		o.Expiry++
		ob.build(o)
		return
	}
	if o.Mix {
		e = ob.mixer.wrap(e, o)
	}
	ob.adopt(o, e)
}

// canSeal reports whether a peer's prekey is known, and asks for it if it is not or is old.
func (ob *outbox) canSeal(dest Address) bool {
	p := ob.peers.find(dest)
	_, known := p.prekey()
	if !known || ob.since(p.Learned) > stalePrekey {
		ob.askForPrekey(p)
	}
	return known
}

// compose is a message's next envelope, yet to be signed, or why there can be none.
func (ob *outbox) compose(o *outgoing) (e envelope.Envelope, problem string) {
	e = envelope.Envelope{Flags: envelope.Flood, Hops: envelope.MaxHops, Expiry: o.Expiry, Dest: o.Dest}
	text := o.Content
	if ob.statesDate(o) {
		text = withDate(text, o.Dated)
	}
	switch t := ob.topics.byAddress.Get(o.Dest); {
	case o.Content == nil:
		e.Payload, problem = ob.manifestOf(o)
	case o.Encoded:
		e.Payload = o.Content
	case o.Direct:
		ob.addressMail(o, &e, text)
	case o.Keyed && (t == nil || t.Keys == nil):
		problem = "the topic's key was removed before this left"
	case o.Keyed:
		e.Payload = ob.topics.encryptPost(t, text)
	case o.Dest == Address{}:
		e.Payload = text
	default:
		e.Payload = append([]byte{tagFeed}, text...)
	}
	if o.awaitsReceipt() {
		e.Flags |= envelope.AckReq
	}
	return e, problem
}

// statesDate reports whether a message's next copy cannot be known by its expiry. Mining moves
// that, and on ciphertext differently each time.
func (ob *outbox) statesDate(o *outgoing) bool {
	return o.Expiry != o.Dated || o.Stamp > 0 && (o.Keyed || o.Direct && !o.Clear && ob.peers.find(o.Dest).Roost)
}

// dateMessage gives a message the date that it is known by. No two with the same words share one,
// and all are dated in the order of writing.
func (ob *outbox) dateMessage(o *outgoing, d Draft, text []byte) {
	dated := d.Dated
	if dated == 0 {
		dated = expiryAfter(ob.date()+max(0, d.Written.Unix()-ob.wall), mailLife)
		if ob.lastDated-dated < maxOutbox { // unsigned: false too when it is the earlier
			dated = ob.lastDated + 1
		}
		for !ob.archive.firstSight(ob.me.digest(ob.me.address, o.Dest, dated, text), o.Keyed) {
			dated++
		}
		ob.lastDated = dated
	}
	o.Dated, o.Expiry, o.Posted, o.Made = dated, dated, ob.now, ob.now
	o.Unconfirmed = !ob.calendar.Confirmed(ob.now, ob.wall)
}

// addressMail fills in direct mail's flags and payload.
func (ob *outbox) addressMail(o *outgoing, e *envelope.Envelope, text []byte) {
	// A copy with another flag has another ID. Mail that is dear to make or send floods at once.
	via, _ := ob.links.route(o.Dest)
	if via != nil && len(o.IDs) == 0 && o.Stamp == 0 && !o.Mix && (!via.scarce || len(text) < radioChunk) {
		e.Flags = 0
	}
	if o.Clear {
		e.Payload = text
		return
	}
	p := ob.peers.find(o.Dest)
	payload, flags := ob.sessions.encrypt(p, text, o.SealOnly || o.Mix)
	e.Payload, e.Flags = payload, e.Flags|flags
	o.SealedTo = seal.Key{}
	if !e.Has(envelope.Ratchet) {
		o.SealedTo, _ = p.prekey()
	}
}

func (ob *outbox) mine(o *outgoing, e envelope.Envelope) {
	ob.report(o, Queued, fmt.Sprintf("mining a stamp of %d bits", o.Stamp))
	o.mining = true
	key, stamp := ob.me.key, o.Stamp
	ob.cfg.Offload(func() { e = e.Mine(key, stamp) }, func(now time.Time) {
		ob.setTime(now)
		o.mining = false
		switch {
		case ob.byTag.Get(o.Tag) != o:
		case ob.archive.seen(e.ID()): // the same words mined to the same envelope
			e.Expiry++
			ob.mine(o, e)
		default:
			if !ob.statesDate(o) {
				o.Dated = e.Expiry
			}
			o.Expiry = e.Expiry
			ob.adopt(o, e)
		}
	})
}

// adopt makes e the message's current copy, in place of any other, and sends it.
func (ob *outbox) adopt(o *outgoing, e envelope.Envelope) {
	ob.stopCopy(o)
	id, marks := e.ID(), custody.Own|custody.Kept
	if o.Content == nil {
		marks |= custody.Manifest
		ob.onOffer(o, id)
	}
	if e.Has(envelope.Signed) && isClear(e) {
		marks |= custody.Clear
	}
	ob.archive.Put(ob.now, label(e, id, marks), e.Wire(), mailLife)
	if len(o.IDs) == copiesPerMessage {
		delete(ob.awaited, o.IDs[0])
		o.IDs = o.IDs[1:]
	}
	o.IDs, o.Flags, o.Left = append(o.IDs, id), e.Flags, nil
	ob.awaited[id] = o
	ob.tell(o)
	ob.launch(o, ob.links.all)
}
