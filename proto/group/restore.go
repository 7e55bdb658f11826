package group

import (
	"bytes"
	"slices"
	"strconv"
	"time"

	"roost/proto/group/internal/wire"
	"roost/proto/pigeonhole/carrier"
)

// A node that is put back from a backup finds its own stream further on than it
// remembers. It reads that back before it writes, as far as anyone in reach can
// tell it. fork.go has what happens if they could not.

const (
	// How long a restored node waits for a member to show itself, and for a replica on a radio.
	memberWait  = 30 * time.Second
	replicaWait = 10 * time.Minute
	// unprovenLead is the furthest that one member's word alone moves our stream on.
	unprovenLead = 256
)

// restored is what a group knows of restores. It is stored.
type restored struct {
	Count      int64 // that the store had recognised when we last looked
	Recovering bool  // we write nothing until we have found the end of our stream
	Recognised bool  // this recovery follows one of those
	From       int64 // our position when it began
	Boxes      int   // read back so far
}

// recovery is the search for the end of our stream.
type recovery struct {
	recoveryCheck func()
	replicaDone   bool
	reachableAt   time.Time // since when something could have answered
	activeAt      time.Time // when a box last came
	startedAt     int64     // our position when this run began
	believed      bool      // in this run, an ack of boxes that we do not remember
	wary          bool      // see lookedFirst
	forkNoticed   bool
}

// noteRestore begins a recovery if the store has been put back since we last ran.
func (g *Group) noteRestore(now time.Time) {
	g.startedAt = g.position()
	g.wary = slices.ContainsFunc(g.others(), func(m *member) bool { return !m.Extended })
	if g.Restored.Count == g.all.Restores {
		return
	}
	g.Restored.Count = g.all.Restores
	g.recover(now)
	g.Restored.Recognised, g.Restored.From = true, g.position()
	for _, m := range g.others() {
		// A replica that we host has gone back with us, and their acks with it.
		m.Unsure = !m.Extended && g.all.Carrier.Ways().Local
	}
}

func (g *Group) recover(now time.Time) {
	if !g.Restored.Recovering {
		g.Restored = restored{Count: g.Restored.Count, Recovering: true, From: min(g.startedAt, g.position())}
		g.reachableAt = time.Time{}
	}
	g.replicaDone, g.activeAt = false, now
	g.changed()
}

// stepRecovery gets on with what a restore has left to do, and reports whether we may write.
func (g *Group) stepRecovery(now time.Time) bool {
	mayWrite := g.lookedFirst(now) && g.foundEnd(now)
	if mayWrite {
		g.stepBranches(now)
	}
	return mayWrite
}

// lookedFirst has each run ask the replica for our next box before it writes, if a member is on another
// client. This may be a copy that was not recognised, and such a member would show twice what a fork sends again.
func (g *Group) lookedFirst(now time.Time) bool {
	ways := g.all.Carrier.Ways()
	if !g.wary || g.replicaDone || g.Restored.Recovering || ways.Local || ways.Credulous {
		return true
	}
	// The replica takes a moment to be found. Only a member who is surely on another client shows that there is one.
	if !ways.Replica && !slices.ContainsFunc(g.others(), (*member).stock) {
		return true
	}
	if g.reachableAt.IsZero() {
		g.reachableAt = now
	}
	if ways.Replica && g.recoveryCheck == nil {
		g.checkOwnNext(now)
	}
	g.wary = !g.all.alarm.Due(g.reachableAt.Add(memberWait))
	return !g.wary
}

// foundEnd reports whether we have come to the end of our stream.
func (g *Group) foundEnd(now time.Time) bool {
	if !g.Restored.Recovering {
		return true
	}
	ways := g.all.Carrier.Ways()
	if !ways.Replica && !ways.Neighbours {
		return false
	}
	if g.reachableAt.IsZero() {
		g.reachableAt = now
	}
	if ways.Replica && !g.replicaDone && g.recoveryCheck == nil {
		g.checkOwnNext(now)
	}
	waited := func(d time.Duration) bool { return g.all.alarm.Due(g.reachableAt.Add(d)) }
	patience := g.patience(false)
	_, behind := g.me().furthest()
	switch {
	case behind, ways.Replica && !g.replicaDone && !waited(replicaWait):
		return false
	case ways.Direct && g.anyRoost() && len(g.others()) > 0 && ways.HeardAt.Before(g.reachableAt) && !waited(max(memberWait, patience)):
		g.all.alarm.Due(now.Add(time.Second))
		return false
	case !g.all.alarm.Due(g.activeAt.Add(patience/4)) || !waited(patience/4):
		return false
	}
	if boxes := g.Restored.Boxes; boxes > 0 {
		g.notice(CaughtUp, nil, nil, map[string]string{"boxes": strconv.Itoa(boxes)})
	}
	// Those whom we met on the way may have begun anywhere in what we have read back.
	for _, m := range g.others() {
		if !m.Extended && m.AckedOurs == 0 && time.Unix(m.Where.MetAt+1, 0).After(g.reachableAt) {
			m.Since = max(m.Since, g.position())
		}
	}
	g.stopRecoveryCheck()
	g.stopBranches() // they begin again from what we now know
	g.Restored.Recovering, g.Restored.Boxes = false, 0
	g.changed()
	return true
}

func (g *Group) checkOwnNext(now time.Time) {
	g.recoveryCheck = g.all.Carrier.Check(now, g.Own.Read(), func(now time.Time, box carrier.Box) {
		g.recoveryCheck = nil
		switch {
		case box.At != g.Own.Read():
		case box.Missing && !box.Doubted, box.Doubted && g.Restored.Boxes >= unprovenLead:
			g.replicaDone = true
		default:
			g.gotOwn(now, box)
		}
		g.all.alarm.Soon()
	})
}

func (g *Group) stopRecoveryCheck() {
	if g.recoveryCheck != nil {
		g.recoveryCheck()
		g.recoveryCheck = nil
	}
}

// believeLead takes a member's ack of boxes that we do not remember as a sign of
// a restore. Unless we know of one, that holds us up only once in a run.
func (g *Group) believeLead(now time.Time, m *member, c claim) bool {
	known := g.Restored.Recovering || g.Restored.Recognised
	if !known && (g.believed || c.Position-g.position() > unprovenLead) {
		return false
	}
	g.believed = true
	// Whoever has read further than we have written has read none of ours since we began.
	m.Unsure = m.Unsure || !m.Extended
	g.recover(now)
	g.noteExists(now, g.me(), g.Start+uint64(c.Position))
	return true
}

// gotOwn takes the next box of our own stream, which another copy of this node wrote.
func (g *Group) gotOwn(now time.Time, found carrier.Box) {
	g.recover(now)
	g.Restored.Boxes++
	if found.Missing || found.Tombstone || found.Err != nil {
		g.fillOwn(now, found)
		return
	}
	box := kept(found.Opened, InStream, now)
	box.Marks, box.Adopted = Marks{Confirmed: true, Due: true}, true
	g.checkChain(now, box.At, box.Data)
	box.Lines = g.ownLines(now, box)
	g.setStates(box.Lines, Stored)
	box = g.advance(now, box)
	if bytes.Equal(box.Data, []byte{wire.Lost}) { // that copy had been restored too
		g.seekLost(now, box)
	}
	g.retractAcks()
	g.applyAcks(now)
}

// retractAcks tells authors that we lack what another copy of this node has acknowledged.
func (g *Group) retractAcks() {
	for _, m := range g.others() {
		g.retractAck(m)
	}
}

func (g *Group) retractAck(m *member) {
	i := slices.IndexFunc(m.Holes, func(h *hole) bool { return h.Long == nil || g.wants(h.Long) })
	if i >= 0 && m.Holes[i].At.Counter() <= m.AckSent && !m.stock() {
		m.ackBefore(m.Holes[i])
	}
}

// fillOwn stands in for a box of ours that nobody in reach has, so that no
// reader waits for it. We go on looking for the one that was there.
func (g *Group) fillOwn(now time.Time, found carrier.Box) {
	if found.Tombstone || found.Doubted {
		box := kept(g.Own.Sign(nil), InStream, now)
		box.Confirmed, box.Doubted = true, found.Doubted
		box = g.advance(now, box)
		if box.Doubted {
			g.seek(now, box, 0)
		}
		return
	}
	g.seekLost(now, g.commit(now, []byte{wire.Lost}, nil))
	g.applyAcks(now)
}

func (g *Group) seekLost(now time.Time, standIn Kept) {
	g.seek(now, standIn, g.all.Store.AddLine(g.ID, g.gapLine(g.me(), standIn.At)))
}

// ownLines returns the lines of a box that another copy wrote, and adds those that the history lacks.
func (g *Group) ownLines(now time.Time, box Kept) (ids []int64) {
	if _, _, long := piecesOf(box.Data); long {
		return g.ownLong(now, box)
	}
	msg := wholeMessage(box.Data)
	if msg == nil {
		return nil
	}
	for _, line := range g.linesOf(g.me(), box.At, msg) {
		held, ok := g.all.Store.LineByIdentity(g.ID, *line.Identity)
		if !ok && msg.Extension == nil {
			held, ok = g.queuedUnstamped(line)
		}
		if !ok {
			held.ID = g.all.Store.AddLine(g.ID, line)
		}
		ids = append(ids, held.ID)
	}
	return ids
}

// queuedUnstamped finds a line that was queued before lines had identities, and then sent.
func (g *Group) queuedUnstamped(line Line) (Line, bool) {
	for _, queued := range g.all.Store.Outbox(g.ID, maxPacked) {
		if queued.Identity == nil && queued.Text == line.Text && (queued.File == nil) == (line.File == nil) {
			g.all.Store.SetLineState(queued.ID, Stored, "")
			return queued, true
		}
	}
	return Line{}, false
}

// ownLong takes up a long message that another copy began, if we have it queued, and otherwise fetches it.
func (g *Group) ownLong(now time.Time, box Kept) []int64 {
	for _, line := range g.all.Store.Outbox(g.ID, maxPacked) {
		for _, size := range []int{wire.PieceSize, largePieceSize, twinnedPieceSize} {
			if line.Identity == nil {
				break
			}
			if long, pointer := g.planLong(line, size); bytes.Equal(pointer, box.Data) {
				long.Position = int64(box.At.Counter() - g.Start)
				g.Long = append(g.Long, long)
				return []int64{line.ID}
			}
		}
	}
	_ = g.beginLong(now, g.me(), box.At, box.Data, 0) // we wrote it, so it is well formed
	return nil
}
