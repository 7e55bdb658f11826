package spore

import (
	"time"

	"roost/proto/spore/internal/envelope"
)

// unacknowledged lists the mail to a peer that has been made up and awaits its receipt.
func (ob *outbox) unacknowledged(p *peer) (list []*outgoing) {
	for _, o := range ob.byTag.All() {
		if o.Dest == p.Address && o.awaitsReceipt() && len(o.IDs) > 0 && !o.mining {
			list = append(list, o)
		}
	}
	return list
}

// prekeyArrived sends the mail that waited for p's prekey. It seals again what went to one that p
// has probably deleted, and renews what expired while p was away.
func (ob *outbox) prekeyArrived(p *peer, wasStale bool) {
	for _, o := range ob.unacknowledged(p) {
		if ob.outdated(o) && o.Content != nil || wasStale && !o.Clear && !ob.outdated(o) {
			o.Retries = 0
			ob.build(o)
		}
	}
	for _, o := range ob.byTag.All() {
		if o.Dest == p.Address && len(o.IDs) == 0 && !o.mining {
			ob.build(o)
		}
	}
}

// sealAgain answers a peer that could not open our mail. What is sealed to its prekey already would
// fare no better, and so the two cannot keep each other going.
func (ob *outbox) sealAgain(p *peer) {
	prekey, _ := p.prekey()
	for _, o := range ob.unacknowledged(p) {
		if o.Clear || o.SealedTo == prekey {
			continue
		}
		if o.Flags&envelope.Ratchet != 0 && !p.Stalled {
			p.Stalled = true
			ob.peers.save(p)
		}
		o.SealOnly, o.Retries = true, 0
		ob.build(o)
	}
}

// resendAll sends a restored peer new copies. A receipt for an old one may be from the time that it has lost.
func (ob *outbox) resendAll(p *peer) {
	for _, o := range ob.unacknowledged(p) {
		o.SealOnly = true
		ob.remake(o)
	}
}

// retryAll makes new copies of all unacknowledged mail, so that receipts which went with a backup come again.
func (ob *outbox) retryAll() {
	for _, o := range ob.byTag.All() {
		if o.awaitsReceipt() && len(o.IDs) > 0 && !o.mining {
			o.SealOnly, o.Retries = true, 0
			ob.build(o)
		}
	}
}

// renewOutdated replaces what expired unsent while the node was off, and what was dated by a clock
// so far behind that it was born expired.
func (ob *outbox) renewOutdated() {
	for _, o := range ob.byTag.All() {
		expiring := o.State == Queued && int64(o.Expiry) < ob.date()+int64(day.Seconds())
		misdated := o.Unconfirmed && o.Content != nil && ob.outdated(o)
		if len(o.IDs) > 0 && (expiring || misdated) {
			ob.remake(o)
		}
	}
}

// encryptAgain puts a topic's unsent posts under its new key, so that whoever was shut out cannot read them.
func (ob *outbox) encryptAgain(t *topic) {
	for _, o := range ob.byTag.All() {
		if o.Dest == t.address() && o.Keyed && o.State == Queued && len(o.IDs) > 0 {
			ob.remake(o)
		}
	}
}

// retry is §5.4d and §5.6. Flags are signed, so flooding takes a new copy, and ratchet ciphertext
// is never sent under two IDs. A seal takes over from a session that has never been answered, and
// on the last try from any session: the recipient may have lost it.
func (ob *outbox) retry(o *outgoing) {
	o.Retries++
	p := ob.peers.find(o.Dest)
	answered := p != nil && len(p.Sessions) > 0 && p.Sessions[0].Confirmed()
	doubtful := o.Flags&envelope.Ratchet != 0 && (o.Retries == maxRetries || !answered)
	if o.Content != nil && (doubtful || o.Flags&envelope.Flood == 0) && len(ob.links.all) > 0 {
		o.SealOnly = doubtful
		ob.build(o)
		return
	}
	ob.launch(o, ob.links.all)
}

// askForPrekey asks a contact for its prekey, ever less often, for as long as mail is waiting for it.
func (ob *outbox) askForPrekey(p *peer) {
	if p.askTimer.Pending() || len(ob.links.all) == 0 {
		return
	}
	ob.announcer.announceTo(p.Address, envelope.AckReq, ob.links.all)
	p.askWait = min(max(2*p.askWait, 2*time.Minute), 6*time.Hour)
	ob.after(&p.askTimer, p.askWait, func() {
		if _, known := p.prekey(); !known && ob.hasMailFor(p.Address) {
			ob.askForPrekey(p)
		}
	})
}

func (ob *outbox) hasMailFor(dest Address) bool {
	for _, o := range ob.byTag.All() {
		if o.Dest == dest {
			return true
		}
	}
	return false
}

// AwaitsReceipt reports whether the message with this tag is a letter that may yet be acknowledged.
func (ob *outbox) AwaitsReceipt(tag int64) bool {
	o := ob.byTag.Get(tag)
	return o != nil && o.awaitsReceipt()
}

// Retry sends the message with this tag again now, and reports whether it is in the outbox.
func (ob *outbox) Retry(now time.Time, tag int64) bool {
	ob.setTime(now)
	o := ob.byTag.Get(tag)
	switch {
	case o == nil || o.mining:
	case len(o.IDs) == 0:
		if p := ob.peers.find(o.Dest); p != nil {
			ob.timers.Stop(&p.askTimer)
		}
		ob.build(o)
	default:
		o.Retries, o.Left = 0, nil
		ob.launch(o, ob.links.all)
	}
	return o != nil
}
