package group

import (
	"slices"
	"time"

	"roost/internal/pace"
	"roost/proto/pigeonhole/carrier"
)

const (
	// refusedRetry is the longest that boxes wait after the replica would not take one.
	refusedRetry = 10 * time.Minute
	// pieceWindow is how many pieces are with a free replica at a time. It leaves room on the Link for lines.
	pieceWindow = 7
	keepWindow  = 8
	// Boxes that are not fresh go to a replica on a radio with pauses of so many times their airtime, after a burst.
	slowSpacing = 300
	slowBurst   = time.Hour
	freshFor    = time.Hour
)

// depositor gives the replica the boxes that are due there. Where that is free
// it gets all of the group's, and over a radio those of ours that someone may need.
type depositor struct {
	deposits     []*deposit
	depositsIdle bool // nothing is due that could go now
	depositAt    time.Time
	refusals     int
	refusal      string // why the replica would not take the last one
	slow         pace.Bucket
	unkept       int64 // the ID of the last box that no keeper has taken
}

type deposit struct {
	box     Kept
	writing carrier.Writing
	check   func()
}

func (g *Group) stepDeposits(now time.Time) {
	ways := g.all.Carrier.Ways()
	if g.depositsIdle && g.depositAt.IsZero() || !g.all.alarm.Due(g.depositAt) {
		return
	}
	g.depositsIdle, g.depositAt = true, time.Time{}
	// With no replica in sight, a write would only make the client search for one.
	if !ways.Replica && ways.Direct && !g.anyFar(now) {
		return
	}
	for _, pieces := range []bool{false, true} {
		window := 1
		switch {
		case ways.Free() && pieces:
			window = pieceWindow
		case ways.Free():
			window = replicaWindow
		case ways.Direct && !g.anyFar(now):
			window = keepWindow
		}
		g.depositSome(now, ways, g.all.Store.DueBoxes(g.ID, pieces, window))
	}
}

func (g *Group) depositSome(now time.Time, ways carrier.Ways, due []int64) {
	for _, id := range due {
		if slices.ContainsFunc(g.deposits, func(d *deposit) bool { return d.box.ID == id }) {
			continue
		}
		box, ok := g.all.Store.BoxByID(id)
		if !ok {
			continue
		}
		fresh := box.Own && now.Sub(box.KeptAt) < freshFor && (!box.Confirmed || ways.Direct)
		// A box that no reader has confirmed needs a safer place soon. For one that some lack, a keeper will do.
		lone := box.Part == InStream && !box.Confirmed && newSending(box).urgent
		lagsAt := box.KeptAt.Add(3 * g.receiptDelay())
		if lone {
			lagsAt = box.KeptAt.Add(2 * g.patience(false))
		}
		switch {
		case ways.Free():
			g.deposit(now, box, carrier.Deposit, fresh && box.Part != InPieces)
		case !box.Own, ways.Direct && !g.awaited(box.Position):
			g.settleDeposit(box)
		case fresh && (!ways.Direct || g.anyFar(now)):
			if g.waitsUntil(now, g.graceEnd(ways)) {
				return
			}
			g.deposit(now, box, carrier.Deposit, box.Part != InStream || newSending(box).urgent)
		case ways.Direct && !g.anyFar(now) && !lone && box.Position > g.LastLine:
			// It is wanted only once a line follows it.
		case ways.Direct && !g.anyFar(now) && (lone && !box.Left || g.waitsUntil(now, lagsAt)):
		case ways.Direct && !g.anyFar(now) && !lone && box.ID > g.unkept && now.Sub(box.KeptAt) < keptFor:
			g.deposit(now, box, carrier.Keep, false)
		case g.waitsUntil(now, g.slow.Ready(slowBurst)):
			return
		default:
			g.slow.Take(now, slowSpacing*ways.Deposit)
			g.deposit(now, box, carrier.Deposit, false)
		}
	}
}

// waitsUntil reports whether a time is yet to come, and if so has deposits looked at again then.
func (g *Group) waitsUntil(now, at time.Time) bool {
	if !at.After(now) {
		return false
	}
	g.depositAt = pace.Earliest(g.depositAt, at)
	g.all.alarm.Due(at)
	return true
}

func (g *Group) deposit(now time.Time, box Kept, way carrier.Way, urgent bool) {
	d := &deposit{box: box}
	g.deposits = append(g.deposits, d)
	d.writing = g.all.Carrier.Write(now, carrier.Write{
		Box: box.Opened(), Sealed: g.fromStock(box), Way: way, Reach: g.reach, Urgent: urgent,
		Done: func(now time.Time, outcome carrier.Outcome) {
			d.writing = nil
			switch {
			case outcome.Taken && box.Own && box.Part == InStream && len(box.Data) > 0:
				d.check = g.all.Carrier.Check(now, box.At, func(now time.Time, other carrier.Box) {
					d.check = nil
					g.displaced(now, box, other)
				})
				return
			case outcome.Taken && !box.Own:
				g.passOnIntroduction(box)
				g.settleDeposit(box)
			case outcome.Refusal != "":
				g.refused(now, outcome.Refusal)
			case way == carrier.Keep && !outcome.Held:
				g.unkept = max(g.unkept, box.ID)
			default:
				g.deposited(box, way == carrier.Deposit && (outcome.Held || len(box.Data) == 0))
			}
			g.stopDeposit(box.ID)
		},
	})
}

// deposited notes that the replica needs a box no longer, and whether it holds it.
func (g *Group) deposited(box Kept, held bool) {
	g.refusal, g.refusals = "", 0
	g.settleDeposit(box)
	switch {
	case !held || !box.Own:
	case box.Part == InStream:
		g.confirm(box)
	case box.Part == InPieces:
		g.confirmPiece(box)
	}
}

func (g *Group) settleDeposit(box Kept) {
	g.all.Store.Settle(g.ID, box.At)
	g.depositsIdle, g.depositAt = false, time.Time{}
	g.all.alarm.Soon()
}

// passOnIntroduction repeats what another member's box said of a newcomer, since the replica will not take that box.
// Its author may have gone back to a backup, and would never learn of them.
func (g *Group) passOnIntroduction(box Kept) {
	if msg := wholeMessage(box.Data); msg != nil && msg.Person != nil && !box.Disputed && box.Part == InStream {
		box.Disputed = true
		g.all.Store.PutBox(g.ID, box)
		g.Owed.Introductions = append(g.Owed.Introductions, *msg.Person)
		g.changed()
	}
}

// displaced takes what the replica has in the place of a box of ours.
func (g *Group) displaced(now time.Time, box Kept, other carrier.Box) {
	g.stopDeposit(box.ID)
	if other.Missing && !other.Doubted {
		g.refused(now, "the replica refuses a box, but has no other in its place")
		return
	}
	g.settleDeposit(box)
	g.rival(now, box, other.Opened, !other.Missing && !other.Tombstone && other.Err == nil)
	if other.Doubted {
		g.refused(now, "the replica calls a box of ours deleted")
	}
}

// refused keeps the boxes, which a replica with other rules may yet take, and tries again later.
func (g *Group) refused(now time.Time, why string) {
	g.refusals++
	g.refusal, g.depositAt = why, now.Add(pace.Backoff(g.refusals, 10*time.Second, refusedRetry))
	g.all.alarm.Soon()
}

func (g *Group) depositProgress(id int64) carrier.Progress {
	for _, d := range g.deposits {
		if d.box.ID == id && d.writing != nil {
			return d.writing.Progress()
		}
	}
	return carrier.Progress{}
}

func (g *Group) stopDeposit(id int64) {
	g.deposits = slices.DeleteFunc(g.deposits, func(d *deposit) bool {
		if d.box.ID != id {
			return false
		}
		stopWriting(&d.writing, true)
		if d.check != nil {
			d.check()
		}
		return true
	})
	g.depositsIdle = false
	g.all.alarm.Soon()
}

func (g *Group) stopDeposits() {
	for len(g.deposits) > 0 {
		g.stopDeposit(g.deposits[0].box.ID)
	}
}
