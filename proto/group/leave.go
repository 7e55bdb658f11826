package group

import (
	"slices"
	"time"

	"roost/proto/group/internal/wire"
	"roost/proto/pigeonhole"
	"roost/proto/pigeonhole/carrier"
)

const (
	// A node that has left tries to say so for farewellFor. Once it is heard, each box has lastWord more.
	farewellFor = 7 * 24 * time.Hour
	lastWord    = time.Minute
	// maxBeforeFarewell is how far back it looks for boxes that nobody is known to hold.
	maxBeforeFarewell = 64
)

// farewell is the box that says that we have left. Exported fields are stored.
type farewell struct {
	Box    pigeonhole.Opened
	Before []pigeonhole.Opened // that nobody was known to hold, and that lead a reader to it
	Until  int64               // by the steady clock, in seconds

	writes []carrier.Writing
}

// Leave deletes a group's keys and history, and tells the others.
func (g *Group) Leave(now time.Time) {
	next := state{Format: format, Members: []*member{{}}, Errands: append(g.Errands, g.withdrawal()...), Retired: true}
	if g.IsMember() && !g.Expelled && len(g.remaining()) > 0 {
		next.Farewell = g.writeFarewell(now)
	}
	g.stop()
	g.all.Store.RetireGroup(g.ID)
	g.state, g.emptied = next, false
	g.DiscardBoxes()
}

// writeFarewell ends our stream, and keeps its last boxes when the others are discarded.
func (g *Group) writeFarewell(now time.Time) *farewell {
	for len(g.Owed.Removals) > 0 {
		g.moveOn(now)
	}
	msg := &wire.Message{Type: wire.TypeControl, Extension: g.extension()}
	msg.Extension.Left = true
	f := &farewell{Box: g.Own.Sign(wire.Piece(msg.Bytes(), 0)), Until: now.Add(farewellFor).Unix()}
	for _, box := range g.all.Store.OwnBoxes(g.ID, g.position()-maxBeforeFarewell, maxBeforeFarewell) {
		switch _, _, long := piecesOf(box.Data); {
		case box.Confirmed:
		case long || len(box.Lines) > 0:
			f.Before = append(f.Before, g.Own.At(box.At).Sign(nil)) // as if cancelled
		default:
			f.Before = append(f.Before, box.Opened())
		}
	}
	for _, last := range append(slices.Clone(f.Before), f.Box) {
		box := kept(last, Aside, now.Add(time.Second))
		box.Own = true
		g.all.Store.PutBox(g.ID, box)
	}
	return f
}

// stepFarewell tries until a member or the replica has the box.
func (g *Group) stepFarewell(now time.Time) {
	f := g.Farewell
	if f == nil {
		return
	}
	end := func(now time.Time) {
		for i := range f.writes {
			stopWriting(&f.writes[i], false)
		}
		g.Farewell = nil
		g.Discarded, g.pruneAt, g.emptied = now.Add(time.Minute).UnixNano(), now, false
		g.changed()
	}
	if g.all.alarm.Due(time.Unix(f.Until, 0)) {
		end(now)
		return
	}
	if f.writes != nil {
		return
	}
	// Neighbours ask for these themselves.
	for _, box := range f.Before {
		f.writes = append(f.writes, g.all.Carrier.Write(now, carrier.Write{
			Box: box, Way: carrier.Deposit, Done: func(time.Time, carrier.Outcome) {},
		}))
	}
	ways := []carrier.Way{carrier.Deposit}
	if g.all.Carrier.Ways().Direct {
		ways = append(ways, carrier.Broadcast)
	}
	for _, way := range ways {
		f.writes = append(f.writes, g.all.Carrier.Write(now, carrier.Write{
			Box: f.Box, Way: way, Reach: anywhere, Urgent: way == carrier.Broadcast,
			Done: func(now time.Time, _ carrier.Outcome) {
				// The other way is given a moment too, if it is that quick.
				f.Until = min(f.Until, now.Add(time.Duration(1+len(f.Before))*lastWord).Unix())
				g.changed()
			},
		}))
	}
}
