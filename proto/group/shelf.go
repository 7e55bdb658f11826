package group

import (
	"math"
	"slices"
	"time"

	"roost/proto/group/internal/wire"
	"roost/proto/pigeonhole"
	"roost/proto/pigeonhole/carrier"
)

// A group keeps its boxes for keepFor, and at most maxKept of them. Our own stay
// beyond that, however long, until every member has acknowledged them.
const (
	keepFor = 5 * pigeonhole.EpochLength
	maxKept = 1 << 15
)

// Held returns a box that a neighbour asks for.
func (all *Groups) Held(tag carrier.Tag) (carrier.Held, bool) {
	id, box, ok := all.Store.BoxByTag(tag)
	i := slices.IndexFunc(all.groups, func(g *Group) bool { return g.ID == id })
	if !ok || i < 0 {
		return carrier.Held{}, false
	}
	g := all.groups[i]
	held := carrier.Held{Opened: box.Opened(), Own: box.Own, Rival: func(now time.Time, other pigeonhole.Opened) {
		switch {
		case g.Retired:
		case box.Part == InStream && box.Own:
			g.rival(now, box, other, true)
		case box.Part == Aside && box.Own:
			g.noteRival(now, box.At)
		case box.Part == Aside:
			g.warnOfSecondAnswer()
		}
	}}
	if m := g.byKey(box.At.Key()); m != nil {
		held.Expand = g.expand(m)
	}
	return held, true
}

// Compact returns a shorter form of a box's data, or nil if there is none.
func (all *Groups) Compact(data []byte) []byte { return wire.Compact(data) }

// prune deletes the boxes that need not be kept, a few at a time.
func (g *Group) prune(now time.Time) {
	if !g.all.alarm.Due(g.pruneAt) {
		return
	}
	if g.discarding {
		g.Discarded, g.discarding, g.dirty = now.UnixNano()+1, false, true
	}
	before, spareFrom := now.Add(-keepFor), int64(math.MaxInt64)
	if discarded := time.Unix(0, g.Discarded); discarded.After(before) {
		before = discarded
	}
	if !g.Retired {
		spareFrom = min(g.lackedFrom(), g.Unconfirmed)
	}
	g.emptied = !g.all.Store.DropBoxes(g.ID, before, maxKept, spareFrom)
	g.pruneAt = now.Add(24 * time.Hour)
	if !g.emptied {
		g.pruneAt = now.Add(time.Millisecond)
	}
	g.all.alarm.Due(g.pruneAt)
}

// DiscardBoxes deletes the boxes behind a history that has been cleared. Ours go once everyone has them.
func (g *Group) DiscardBoxes() {
	g.discarding, g.pruneAt = true, time.Time{}
	g.changed()
}

// Forget deletes the box behind a line that is being deleted. One of ours goes once everyone has it.
func (g *Group) Forget(line Line) {
	// What has not begun to come is not deleted with its gap.
	if m, h := g.holeOf(line.ID); h != nil && h.Long != nil {
		g.giveUp(m, h)
	}
	box, ok := g.all.Store.Box(g.ID, line.Author, line.Box)
	if !ok {
		return
	}
	var pieces *pigeonhole.Key
	if _, first, long := piecesOf(box.Data); long {
		pieces = new(first.Key())
	}
	g.all.Store.Discard(g.ID, box.ID, pieces)
	g.pruneAt = time.Time{}
	g.all.alarm.Soon()
}
