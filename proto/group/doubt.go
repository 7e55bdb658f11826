package group

import (
	"bytes"
	"encoding/binary"
	"slices"
	"time"

	"roost/internal/pace"
	"roost/proto/group/internal/wire"
	"roost/proto/pigeonhole"
	"roost/proto/pigeonhole/carrier"
)

const (
	// A free replica is checked every eagerDoubt for a while after anything has happened, and then every slowDoubt.
	eagerDoubt = 30 * time.Second
	eagerFor   = 2 * time.Hour
	slowDoubt  = 10 * time.Minute
	// A replica on a radio is checked with pauses that double between these.
	firstRadioDoubt = 30 * time.Minute
	lastRadioDoubt  = 24 * time.Hour
	// keptFor is how long a keeper's word spares a box the way to the replica.
	keptFor = 24 * time.Hour
	// surelyKept is how long a sound replica keeps a box at the least, with a margin.
	surelyKept = 6 * 24 * time.Hour
	// stuckAfter is how old a box must be for a member who writes without acking it to count as stuck.
	stuckAfter = time.Minute
)

// doubter treats the replica as a cache. While a member lacks boxes of ours, it
// samples those there, and has them all written again if one has gone. Where
// that is free it does the same for everyone's, in case their author cannot.
type doubter struct {
	doubtAt    time.Time
	stirredAt  time.Time // when something last happened
	doubts     int       // since then
	checks     []func()
	checking   int
	generation uint64
	replica    [16]byte
	rewrites   pace.Bucket // for members who are stuck
	refills    pace.Bucket // of everyone's boxes
}

// doubtSoon notes that something has happened.
func (g *Group) doubtSoon(now time.Time) {
	g.stirredAt, g.doubts = now, 0
	g.doubtAt = pace.Earliest(g.doubtAt, now.Add(g.doubtPause(now)))
}

func (g *Group) doubtPause(now time.Time) time.Duration {
	switch ways := g.all.Carrier.Ways(); {
	case ways.Deposit > 0:
		return max(pace.Backoff(g.doubts+1, firstRadioDoubt, lastRadioDoubt), 3*g.receiptDelay())
	case g.eager(now):
		return eagerDoubt
	}
	return slowDoubt
}

// eager reports whether something has happened lately, and someone may be waiting for the replica.
func (g *Group) eager(now time.Time) bool {
	quiet := now.Sub(g.stirredAt)
	return quiet < 2*eagerDoubt || quiet < eagerFor && g.awaited(g.LastLine)
}

func (g *Group) stepDoubts(now time.Time) {
	ways := g.all.Carrier.Ways()
	if !ways.Replica || ways.Credulous || len(g.others()) == 0 || !ways.Free() && !g.awaited(g.LastLine) {
		return
	}
	// That explains why acks lag, and each check would cost it as much as a delivery.
	if ways.Lag > 0 {
		return
	}
	// Another replica is no cache of the last one.
	if ways.Address != g.replica && g.replica != [16]byte{} && ways.Free() {
		g.rewrite(now)
		g.refill(now)
	}
	if ways.Generation != g.generation && ways.Free() {
		g.doubtAt, g.stirredAt = now, now
	}
	g.replica, g.generation = ways.Address, ways.Generation
	if g.checking > 0 || !g.all.alarm.Due(g.doubtAt) {
		return
	}
	g.doubts++
	g.doubtAt = now.Add(g.doubtPause(now))
	g.all.alarm.Due(g.doubtAt)
	g.checks = nil
	for _, box := range g.samples(now, ways) {
		g.checking++
		g.checks = append(g.checks, g.all.Carrier.Check(now, box.At, func(now time.Time, found carrier.Box) {
			g.checking--
			g.checked(now, box, found)
			g.all.alarm.Soon()
		}))
	}
	if !ways.Free() && g.anyFar(now) {
		g.doubtLastMove(now)
	}
}

// doubtLastMove looks for the box that last moved our stream, though all have acknowledged it. A member who went
// back to a backup along with the replica can neither step past that box, nor be heard to lack it.
func (g *Group) doubtLastMove(now time.Time) {
	if len(g.Moves) == 0 {
		return
	}
	box, ok := g.all.Store.Box(g.ID, g.me().Key, g.Moves[len(g.Moves)-1].At.Counter())
	if ok && !box.Due && box.Position < g.lackedFrom() && now.Sub(box.KeptAt) < surelyKept {
		g.traceLoss(now, box, false)
	}
}

// traceLoss goes back from a box to one that the replica has, and has all after that written again.
func (g *Group) traceLoss(now time.Time, box Kept, laterLost bool) {
	const stride = 4
	g.checking++
	g.checks = append(g.checks, g.all.Carrier.Check(now, box.At, func(now time.Time, found carrier.Box) {
		g.checking--
		earlier := g.all.Store.OwnBoxes(g.ID, box.Position-stride, 1)
		mayBeHeld := len(earlier) > 0 && earlier[0].Position < box.Position && now.Sub(earlier[0].KeptAt) < surelyKept
		switch {
		case found.Missing && mayBeHeld:
			g.traceLoss(now, earlier[0], true)
		case found.Missing || laterLost:
			g.all.Store.MakeDue(g.ID, box.Position-stride+1, now.Add(-surelyKept))
			g.depositsIdle = false
		}
		g.all.alarm.Soon()
	}))
}

// samples picks the boxes to look for: the first that each member lacks, which
// a replica would also drop first, and where it is free the last and one at random.
func (g *Group) samples(now time.Time, ways carrier.Ways) (boxes []Kept) {
	var positions []int64
	for _, m := range g.others() {
		positions = append(positions, m.lacksFrom())
	}
	slices.Sort(positions)
	first := positions[0]
	switch {
	case !ways.Free():
		positions = positions[:1]
	case !g.eager(now) && !g.awaited(g.LastLine):
		positions = nil
	case first < g.position() && g.eager(now):
		positions = append(positions, g.position()-1, first+g.all.below(g.position()-first))
	}
	for _, position := range slices.Compact(positions) {
		for _, box := range g.all.Store.OwnBoxes(g.ID, position, 1) {
			age := now.Sub(box.KeptAt)
			if !ways.Free() && (age > keepFor || ways.Direct && !g.anyFar(now) && age < keptFor) {
				continue
			}
			boxes = append(boxes, box)
			if ways.Free() {
				boxes = append(boxes, g.samplePieces(box)...)
			}
		}
	}
	if ways.Free() {
		boxes = slices.Concat(boxes, g.all.Store.FirstBoxes(g.ID, now.Add(-surelyKept), first), g.sampleLacked())
	}
	return slices.DeleteFunc(boxes, func(box Kept) bool { return box.Due || box.Rivalled || box.Data == nil && box.Disputed })
}

// sampleLacked returns the first box that one member, picked at random, has not acknowledged of another.
func (g *Group) sampleLacked() (boxes []Kept) {
	others := g.others()
	reader, author := others[g.all.below(int64(len(others)))], others[g.all.below(int64(len(others)))]
	if index, ok := indexOf(g.rosterOf(reader), author.Key); ok && reader != author {
		if box, ok := g.all.Store.Box(g.ID, author.Key, reader.Acks[index]+1); ok {
			boxes = append(boxes, box)
		}
	}
	return boxes
}

func (g *Group) samplePieces(pointer Kept) (boxes []Kept) {
	total, first, ok := piecesOf(pointer.Data)
	if !ok || total == 0 {
		return nil
	}
	twin, _ := first.Twin()
	for _, n := range []int64{0, g.all.below(int64(total))} {
		for _, start := range slices.Compact([]uint64{first.Counter(), twin.Counter()}) {
			if box, ok := g.all.Store.Box(g.ID, first.Key(), start+uint64(n)); ok {
				boxes = append(boxes, box)
			}
		}
	}
	return boxes
}

// piecesOf reads a box that points to a long message.
func piecesOf(data []byte) (total uint32, first pigeonhole.ReadCap, ok bool) {
	if len(data) == 0 || data[0] != wire.Pointer {
		return 0, first, false
	}
	total, first, err := wire.ParsePointer(data[1:])
	return total, first, err == nil
}

func (all *Groups) below(n int64) int64 {
	return int64(binary.BigEndian.Uint64(all.random(8)) % uint64(max(n, 1)))
}

func (g *Group) checked(now time.Time, box Kept, found carrier.Box) {
	switch {
	case found.Doubted && !box.Own: // other clients delete their boxes once all have read them
	case found.Missing:
		g.rewrite(now)
		g.refill(now)
	case box.Own && box.Part == InStream && !bytes.Equal(found.Data, box.Data):
		g.rival(now, box, found.Opened, !found.Tombstone && found.Err == nil)
	}
}

// rewrite has the replica given every box of ours that someone lacks. Over a radio that is only the recent ones.
func (g *Group) rewrite(now time.Time) {
	var since time.Time
	if !g.all.Carrier.Ways().Free() {
		since = now.Add(-keepFor)
	}
	g.all.Store.MakeDue(g.ID, g.lackedFrom(), since)
	g.depositsIdle = false
	g.all.alarm.Soon()
}

// refill gives a free replica all that we hold. One that is merely full would drop it again, so this is rationed.
func (g *Group) refill(now time.Time) {
	if g.all.Carrier.Ways().Free() && g.refills.Allow(now, time.Hour, 8*time.Hour) {
		g.all.Store.MakeAllDue(g.ID)
	}
}

// noteStuck takes a box from a member as a reason to doubt, if it still does not ack what we wrote a while ago.
func (g *Group) noteStuck(now time.Time, m *member) {
	ways := g.all.Carrier.Ways()
	for _, box := range g.all.Store.OwnBoxes(g.ID, m.lacksFrom(), 1) {
		switch age := now.Sub(box.KeptAt); {
		case ways.Free() && age > stuckAfter && g.rewrites.Allow(now, 30*time.Minute, time.Hour):
			g.rewrite(now)
		case !ways.Free() && age > firstRadioDoubt && g.far(now, m) && g.rewrites.Allow(now, 2*time.Hour, 0):
			g.doubtAt = now
		}
		g.doubtSoon(now)
	}
}

func (g *Group) stopChecks() {
	for _, stop := range g.checks {
		stop()
	}
	g.checks, g.checking = nil, 0
	g.stopRecoveryCheck()
	g.stopBranches()
}
