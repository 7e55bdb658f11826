package group

import (
	"time"

	"roost/proto/group/internal/voucher"
	"roost/proto/group/internal/wire"
	"roost/proto/pigeonhole"
	"roost/proto/pigeonhole/carrier"
)

// The sealed answer to a voucher goes out one box at a time. The Introduction waits for the first,
// so that losing the voucher to another member leaves no trace in the group.

const alreadyAnswered = "someone else has answered this voucher, or it was withdrawn; " +
	"if that was no member, the newcomer is now with a stranger, and should leave and give you a new one"

// pieceData is a box of the answer. The long form is one box with no prefix.
func (in *induction) pieceData(n int) (data []byte, ok bool) {
	if in.Request.Long {
		return in.Answer, n == 0
	}
	if n >= wire.Pieces(len(in.Answer)) {
		return nil, false
	}
	return wire.Piece(in.Answer, n), true
}

func (g *Group) stepAnswer(now time.Time, in *induction) {
	data, more := in.pieceData(in.Written)
	newcomer := g.byKey(in.Request.Cap.Key())
	switch {
	case !more && !in.Introduced:
	case !more:
		g.endInduction(in, "")
	case in.Introduced && newcomer != nil && g.isShutOut(newcomer):
		g.dropAnswer(now, in, "the newcomer was removed first")
	case in.Introduced && g.all.alarm.Due(time.Unix(in.Started, 0).Add(2*inductionPatience)):
		g.dropAnswer(now, in, "the newcomer never took the answer; `group remove` takes them off the list")
	default:
		g.sendAnswer(now, in, data)
		if in.Stage == claiming {
			g.settleClaim(now, in)
		}
	}
}

func (g *Group) sendAnswer(now time.Time, in *induction, data []byte) {
	if in.piece == nil {
		in.piece = newParcel(now, voucher.Stream(in.Voucher).Advance(uint64(1+in.Written)), data, carrier.Broadcast)
		in.piece.done = func(now time.Time, taken, replica bool) {
			if taken {
				g.cameSecond(now, in)
			} else {
				g.answerHeld(now, in, replica)
			}
		}
	}
	// Between two members who answer, the replica decides if it is free or the newcomer uses it, and else the newcomer.
	throughReplica := !in.Direct || g.all.Carrier.Ways().Free()
	replicaFailed := in.piece.refusal != "" || g.all.alarm.Due(g.overdueAt(in))
	if !throughReplica || replicaFailed || in.Stage == introducing && in.Direct {
		g.sendNear(now, in.piece)
	}
	g.sendFar(now, in.piece, throughReplica)
}

// overdueAt is when somebody should have taken the box that is on its way.
func (g *Group) overdueAt(in *induction) time.Time {
	return in.piece.sentAt.Add(g.all.Carrier.Patience(anywhere(), !in.Direct))
}

// settleClaim ends the wait for word of the first box, since it holds up all else that we write.
func (g *Group) settleClaim(now time.Time, in *induction) {
	p, patience := in.piece, g.all.Carrier.Patience(anywhere(), false)
	switch {
	case !in.rivalAt.IsZero():
		// The newcomer may yet confirm ours, if the two crossed.
		if g.all.alarm.Due(in.rivalAt.Add(patience)) {
			g.cameSecond(now, in)
		}
	case p.refusal == unprovenRival, p.refusal != "" && !in.Direct:
		if g.all.alarm.Due(p.refusedAt.Add(patience)) {
			g.dropAnswer(now, in, p.refusal+", and the newcomer is not in reach; add it again when they are")
		}
	case g.all.Carrier.Ways().Direct:
		// The newcomer or the replica has gone off. The answer goes on waiting for them.
		if g.all.alarm.Due(g.overdueAt(in).Add(strangerGrace)) {
			in.Stage = introducing
			g.changed()
		}
	}
}

// noteRival takes another answer's box for the place of one of ours.
func (g *Group) noteRival(now time.Time, at pigeonhole.ReadCap) {
	for _, in := range g.Inductions {
		if in.Stage == claiming && in.piece != nil && in.piece.box.At == at && in.rivalAt.IsZero() {
			in.rivalAt = now
			g.all.alarm.Soon()
		}
	}
}

func (g *Group) answerHeld(now time.Time, in *induction, replica bool) {
	if replica && in.Direct {
		g.sendNear(now, in.piece) // the newcomer may have no way to the replica
	}
	// It is kept like a box of our stream, until the newcomer has shown that they have read on.
	box := kept(in.piece.box, Aside, now)
	box.Own, box.Position = true, g.position()
	if in.Introduced {
		box.Position--
	}
	g.all.Store.PutBox(g.ID, box)
	in.piece.stop(false)
	in.piece, in.Stage, in.Written, in.Direct = nil, introducing, in.Written+1, in.Direct || !replica
	g.changed()
}

// dropAnswer gives up, and no longer hands out the box that was on its way.
func (g *Group) dropAnswer(now time.Time, in *induction, failure string) {
	at := voucher.Stream(in.Voucher).Read().Advance(uint64(1 + in.Written))
	if ours, ok := g.all.Store.Box(g.ID, at.Key(), at.Counter()); ok {
		g.all.Store.Discard(g.ID, ours.ID, nil)
		g.pruneAt = now
	}
	g.endInduction(in, failure)
}

// cameSecond gives up a voucher that someone else has answered, and leaves word of that for the newcomer.
func (g *Group) cameSecond(now time.Time, in *induction) {
	g.dropAnswer(now, in, alreadyAnswered)
	objection := newParcel(now, in.Voucher.objection(), nil, carrier.Broadcast)
	objection.done = func(time.Time, bool, bool) { objection.stop(false) }
	g.sendNear(now, objection)
	g.Errands = append(g.Errands, in.Voucher.objection().Seal(nil))
}
