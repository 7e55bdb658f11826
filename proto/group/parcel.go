package group

import (
	"bytes"
	"time"

	"roost/internal/pace"
	"roost/proto/pigeonhole"
	"roost/proto/pigeonhole/carrier"
)

// parcel is a box of a voucher's stream on its way, to a neighbour or through the replica.
type parcel struct {
	box     pigeonhole.Opened
	way     carrier.Way // to neighbours
	urgent  bool
	sentAt  time.Time
	near    carrier.Writing
	deposit carrier.Writing
	check   func() // stops the look at what the replica has in its place
	// done is told that the box is held, or that a signed box or tombstone has its place.
	done func(now time.Time, taken, replica bool)

	// A replica's refusal has no signature, so it is tried again.
	refusal            string
	refusals           int
	refusedAt, retryAt time.Time // the first time, and the next try
}

// unprovenRival is the refusal of a replica that has a tombstone in a box's place, or claims to.
const unprovenRival = "the replica says that the voucher was withdrawn or used"

func newParcel(now time.Time, at pigeonhole.WriteCap, data []byte, way carrier.Way) *parcel {
	return &parcel{box: at.Sign(data), way: way, urgent: true, sentAt: now}
}

// sendNear starts a parcel on its way to neighbours.
func (g *Group) sendNear(now time.Time, p *parcel) {
	if p.near != nil || !g.all.Carrier.Ways().Direct {
		return
	}
	box := kept(p.box, Aside, now)
	box.Own = true
	g.all.Store.PutBox(g.ID, box)
	p.near = g.all.Carrier.Write(now, carrier.Write{Box: p.box, Way: p.way, Reach: anywhere, Urgent: p.urgent,
		Done: func(now time.Time, _ carrier.Outcome) { p.done(now, false, false) }})
}

// sendFar gives a parcel to the replica: at once if that is free or needed, and else if no neighbour has taken it soon.
func (g *Group) sendFar(now time.Time, p *parcel, needed bool) {
	ways := g.all.Carrier.Ways()
	if p.deposit != nil || !g.all.alarm.Due(p.retryAt) {
		return
	}
	if ways.Direct && !ways.Free() && !needed && !g.all.alarm.Due(p.sentAt.Add(strangerGrace)) {
		return
	}
	p.deposit = g.all.Carrier.Write(now, carrier.Write{Box: p.box, Way: carrier.Deposit, Urgent: p.urgent,
		Done: func(now time.Time, outcome carrier.Outcome) {
			switch {
			case outcome.Held:
				p.refusal = ""
				p.done(now, false, true)
			case outcome.Taken:
				g.checkRival(now, p)
			default:
				g.retryParcel(now, p, outcome.Refusal)
			}
		},
	})
}

// checkRival has the replica show the box that it says it has in a parcel's place.
func (g *Group) checkRival(now time.Time, p *parcel) {
	p.check = g.all.Carrier.Check(now, p.box.At, func(now time.Time, other carrier.Box) {
		p.check = nil
		if other.Missing {
			g.retryParcel(now, p, unprovenRival)
		} else {
			p.done(now, other.Tombstone || !bytes.Equal(other.Data, p.box.Data), true)
		}
	})
}

func (g *Group) retryParcel(now time.Time, p *parcel, refusal string) {
	if p.refusal == "" {
		p.refusedAt = now
	}
	first := max(10*time.Second, slowSpacing*g.all.Carrier.Ways().Deposit)
	p.refusal, p.refusals, p.deposit = refusal, p.refusals+1, nil
	p.retryAt = now.Add(pace.Backoff(p.refusals, first, 32*first))
	g.changed()
}

// stop ends a parcel, which may be nil.
func (p *parcel) stop(recall bool) {
	if p == nil {
		return
	}
	stopWriting(&p.near, recall)
	stopWriting(&p.deposit, recall)
	if p.check != nil {
		p.check()
		p.check = nil
	}
}

// progress tells how far a parcel, which may be nil, has come.
func (p *parcel) progress() *carrier.Progress {
	switch {
	case p == nil:
		return nil
	case p.refusal != "":
		return &carrier.Progress{Problem: p.refusal, Since: p.refusedAt, RetryAt: p.retryAt}
	case p.deposit != nil && (p.near == nil || p.deposit.Progress().Tag != 0):
		return new(p.deposit.Progress())
	case p.near != nil:
		return new(p.near.Progress())
	}
	return &carrier.Progress{}
}

// readVoucher begins the description of a read of a voucher's stream.
func readVoucher(at pigeonhole.ReadCap, far func(now time.Time) bool) carrier.Read {
	return carrier.Read{At: at, Expected: true, Reach: anywhere, Far: far}
}
