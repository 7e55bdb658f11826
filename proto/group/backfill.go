package group

import (
	"slices"
	"time"

	"roost/proto/pigeonhole"
	"roost/proto/pigeonhole/client"
)

const (
	// sweepGrace is how long after an epoch begins replicas have surely swept.
	sweepGrace = 10 * time.Minute
	// A record is forgotten after three further epochs. The steady clock must
	// roughly agree, so that a wrong date forgets nothing.
	recordEpochs   = 3
	recordMinAge   = 2 * pigeonhole.EpochLength
	recordLifetime = 5 * pigeonhole.EpochLength
)

// backfill is how far this epoch's pass over our sent boxes has come.
type backfill struct {
	next  int64
	write *client.Write
}

// settledEpoch is the epoch whose sweep is over. It arranges a wake-up for the
// next, and hourly in case the wall clock is set.
func (all *Groups) settledEpoch(now time.Time) int64 {
	epoch, left := pigeonhole.Epoch(all.Wall().Add(-sweepGrace))
	all.alarm.Due(now.Add(min(left, time.Hour)))
	return epoch
}

// stepBackfill goes over our sent boxes once an epoch, oldest first. Those
// that someone has yet to read are written again, and the rest tombstoned.
func (g *Group) stepBackfill(now time.Time) {
	epoch := g.all.settledEpoch(now)
	if epoch == g.Backfilled || g.backfill.write != nil || g.Recovering {
		return
	}
	records := g.all.Store.SentBoxes(g.ID, g.backfill.next, 64)
	if len(records) == 0 {
		g.Backfilled, g.backfill.next, g.dirty = epoch, 0, true
		return
	}
	_, thrifty := g.all.Client.Thrifty()
	for _, box := range records {
		g.backfill.next = box.Position + 1
		if g.rewrite(now, box, epoch, thrifty) {
			return
		}
	}
	g.all.alarm.Soon()
}

// rewrite does what one record needs, and reports whether that is a write.
func (g *Group) rewrite(now time.Time, box SentBox, epoch int64, thrifty bool) bool {
	age := now.Sub(box.StoredAt)
	read := !slices.ContainsFunc(g.others(), func(m *member) bool { return m.AckedOurs <= box.Position })
	switch {
	case box.Rewritten == epoch || box.Rewritten == epoch+1:
		return false
	// On a radio a box that everyone has read is left to expire.
	case epoch > box.Epoch+recordEpochs && age > recordMinAge, age > recordLifetime, read && (thrifty || box.Data == nil):
		g.all.Store.DeleteSentBox(g.ID, box.Position)
		return false
	// Replicas do not renew a box that they still hold.
	case thrifty && epoch == box.Rewritten+1:
		return false
	case read:
		box.Data = nil
	}
	g.backfill.write = g.all.Client.Write(&client.Write{Box: boxOf(g.Own.At(box.At), box.Data),
		Done: func(time.Time, pigeonhole.Code) {
			box.Rewritten, g.backfill.write = epoch, nil
			g.all.Store.SaveSentBox(g.ID, box)
			g.all.alarm.Soon()
		}})
	return true
}

// DiscardSent forgets the text of every message that a replica has taken from
// us. Members who have yet to read one will find a tombstone once it is swept.
func (g *Group) DiscardSent() {
	for _, box := range g.all.Store.SentBoxes(g.ID, 0, int(g.position())) {
		if len(box.Lines) > 0 {
			box.Data, box.Lines = nil, nil
			g.all.Store.SaveSentBox(g.ID, box)
		}
	}
	g.all.Client.Abandon(g.backfill.write)
	g.backfill = backfill{}
	g.all.alarm.Soon()
}
