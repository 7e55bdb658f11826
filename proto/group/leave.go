package group

import (
	"time"

	"roost/proto/group/internal/wire"
	"roost/proto/pigeonhole"
	"roost/proto/pigeonhole/carrier"
)

// A node that has left tries to say so for farewellFor, and for lastWord after it has been heard.
const (
	farewellFor = 7 * 24 * time.Hour
	lastWord    = time.Minute
)

// farewell is the box that says that we have left. Exported fields are stored.
type farewell struct {
	Box   pigeonhole.Opened
	Until int64 // by the steady clock, in seconds

	writes []carrier.Writing
}

// Leave deletes a group's keys and history, and tells the others.
func (g *Group) Leave(now time.Time) {
	next := state{Format: format, Members: []*member{{}}, Errands: append(g.Errands, g.withdrawal()...), Retired: true}
	if g.IsMember() && !g.Expelled && len(g.remaining()) > 0 {
		msg := &wire.Message{Type: wire.TypeControl, Extension: g.extension()}
		msg.Extension.Left = true
		next.Farewell = &farewell{Box: g.Own.Sign(wire.Piece(msg.Bytes(), 0)), Until: now.Add(farewellFor).Unix()}
		box := kept(next.Farewell.Box, Aside, now.Add(time.Second))
		box.Own = true
		g.all.Store.PutBox(g.ID, box)
	}
	g.stop()
	g.all.Store.RetireGroup(g.ID)
	g.state, g.emptied = next, false
	g.DiscardBoxes()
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
	ways := []carrier.Way{carrier.Deposit}
	if g.all.Carrier.Ways().Direct {
		ways = append(ways, carrier.Broadcast)
	}
	for _, way := range ways {
		f.writes = append(f.writes, g.all.Carrier.Write(now, carrier.Write{
			Box: f.Box, Way: way, Reach: anywhere, Urgent: way == carrier.Broadcast,
			Done: func(now time.Time, _ carrier.Outcome) {
				// The other way is given a moment too, if it is that quick.
				f.Until = min(f.Until, now.Add(lastWord).Unix())
				g.changed()
			},
		}))
	}
}
