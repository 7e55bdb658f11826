package group

import (
	"maps"
	"slices"
	"time"

	"golang.org/x/crypto/blake2b"

	"roost/proto/group/internal/voucher"
	"roost/proto/group/internal/wire"
	"roost/proto/pigeonhole"
)

// Among roosts, a large message goes only in the quick twin of the stream that its pointer names.
// Another client may have joined before we heard of it. It waits at the stream itself, so we then write that too.

const twinnedPieceSize = pigeonhole.QuickSize - 1

// allReadTwins reports whether we know everyone who may read us, and know that they look for a twin.
func (g *Group) allReadTwins() bool {
	hidden := slices.ContainsFunc(g.Members, func(m *member) bool { return m.Removed && !g.isShutOut(m) })
	// Our inductor did not name those whom it had hidden.
	unnamed := slices.Contains(slices.Collect(maps.Values(g.me().Roster)), wire.Prefix{})
	return !hidden && !unnamed && len(g.CannotFollow(g.me().Key)) == 0
}

// twinnedStream can be made again from a pointer alone, since its key follows from the secrets of its first index.
func (g *Group) twinnedStream(index pigeonhole.Index) pigeonhole.WriteCap {
	seed := slices.Concat([]byte("roost twinned pieces"), g.Own[:32], index.Secrets())
	return voucher.Stream(blake2b.Sum256(seed)).Twinned(index)
}

// mayLackTwins notes that a member on another client may be reading us from a position on.
func (g *Group) mayLackTwins(from int64) {
	if g.PlainFrom == nil || from < *g.PlainFrom {
		g.PlainFrom = &from
	}
}

// stepTwins begins the plain pieces of the next large message that such a member may be waiting for.
func (g *Group) stepTwins(now time.Time) {
	if g.PlainFrom == nil || g.Restored.Recovering {
		return
	}
	boxes, unproven := g.all.Store.OwnBoxes(g.ID, *g.PlainFrom, 1), g.CannotFollow(g.me().Key)
	if len(boxes) == 0 || len(unproven) == 0 {
		g.PlainFrom, g.dirty = nil, true
		return
	}
	if long := g.plainCopy(boxes[0]); long != nil {
		if len(g.Long) > 0 || g.costsAirtime() || !slices.ContainsFunc(unproven, g.likelyStock) {
			return
		}
		g.Long = append(g.Long, long)
	}
	g.PlainFrom, g.dirty = new(boxes[0].Position+1), true
	g.all.yield(now)
}

// likelyStock reports whether a member who has not shown that they run roost has had the time to.
func (g *Group) likelyStock(key pigeonhole.Key) bool {
	m := g.byKey(key)
	return m.Plain || g.all.alarm.Due(time.Unix(m.Where.MetAt, 0).Add(strangerGrace))
}

// plainCopy plans the plain pieces that a box of ours points to. It returns nil unless they are yet to be written.
func (g *Group) plainCopy(pointer Kept) *longWrite {
	total, first, _ := piecesOf(pointer.Data)
	_, twinned := first.Twin()
	if _, written := g.all.Store.Box(g.ID, first.Key(), first.Counter()); !twinned || written {
		return nil
	}
	long := &longWrite{
		Position: pointer.Position, Next: g.twinnedStream(first.Index()),
		PieceSize: twinnedPieceSize, Total: int(total), Told: true,
	}
	// Without its line it is aborted, so that the member reads on.
	if len(pointer.Lines) > 0 {
		long.Line = pointer.Lines[0]
	}
	return long
}
