package group

import (
	"cmp"
	"time"

	"roost/proto/pigeonhole"
)

// Sealing is most of what a piece costs, and the store keeps it opened. So on the way to a
// free replica, pieces are signed only a little ahead of it, and kept sealed until they go.

const (
	// No more are signed while enoughStock wait, unless the replica takes none for stockPatience.
	enoughStock   = piecesPerTurn
	maxStock      = enoughStock + piecesPerTurn
	stockPatience = time.Second
)

// stock is the sealed pieces of one long message that the replica has yet to be given.
type stock struct {
	sealed   map[uint64]pigeonhole.Box // by counter
	signedAt time.Time
	shortAt  time.Time // when it fell below enoughStock
}

func (s *stock) stockUp(now time.Time, counter uint64, box pigeonhole.Box) {
	if s.sealed == nil {
		s.sealed = map[uint64]pigeonhole.Box{}
	}
	if len(s.sealed) < maxStock {
		s.sealed[counter] = box
	}
	s.signedAt, s.shortAt = now, time.Time{}
}

// piecesNeeded is how many more of a long message to sign now.
func (g *Group) piecesNeeded(now time.Time, long *longWrite) int {
	short := enoughStock - len(long.sealed)
	if short == enoughStock || g.all.alarm.Due(long.signedAt.Add(stockPatience)) {
		return piecesPerTurn
	}
	if short <= 0 {
		return 0
	}
	// The stock is made up in the next turn, while the replica is busy with what leaves in this one.
	long.shortAt = cmp.Or(long.shortAt, now)
	if !g.all.alarm.Due(long.shortAt.Add(time.Nanosecond)) {
		return 0
	}
	return short
}

// fromStock returns a piece of ours as it was sealed, or nil if that has not been kept.
func (g *Group) fromStock(piece Kept) *pigeonhole.Box {
	long := g.longAt(piece.Position)
	if !piece.Own || piece.Part != InPieces || long == nil {
		return nil
	}
	sealed, ok := long.sealed[piece.At.Counter()]
	if !ok || sealed.Signature != piece.Signature {
		return nil
	}
	delete(long.sealed, piece.At.Counter())
	return &sealed
}
