package group

import (
	"slices"
	"time"

	"roost/proto/group/internal/wire"
	"roost/proto/pigeonhole"
	"roost/proto/pigeonhole/carrier"
)

// If two copies of this node put different boxes in one place, and one of those moved the stream,
// then the stream has two branches. Whoever reads the other copy's would never hear us again. So we
// read that branch to its end, and put a signpost there: a move that leads back into our own.

// maxBranches is how many we lead back from at a time.
const maxBranches = 8

// branch is one that another copy of this node wrote. Exported fields are stored.
type branch struct {
	Fork     pigeonhole.ReadCap // its first box
	End      pigeonhole.ReadCap // the box after the last that we know of
	Removal  wire.Removal       // for which one of the two moved
	Signpost *pigeonhole.Opened // at End, once it is written
	Until    int64              // by the steady clock, in seconds

	reading carrier.Reading
	readAt  time.Time // when reading began, or a box last came
	writes  []carrier.Writing
}

// removalsIn returns those that a box moves its stream for.
func removalsIn(data []byte) []wire.Removal {
	if msg := wholeMessage(data); msg != nil && msg.Extension != nil {
		return msg.Extension.Removals
	}
	return nil
}

// after is the place that follows a box of ours, whichever copy wrote it.
func (g *Group) after(at pigeonhole.ReadCap, data []byte) pigeonhole.ReadCap {
	if len(removalsIn(data)) == 0 {
		return at.Advance(1)
	}
	return g.afterMove(at)
}

func (g *Group) afterMove(at pigeonhole.ReadCap) pigeonhole.ReadCap {
	own := g.saltAt(at)
	return at.Advance(1).Mutate(own[:])
}

func (g *Group) branchAt(fork pigeonhole.ReadCap) *branch {
	if i := slices.IndexFunc(g.Branches, func(b *branch) bool { return b.Fork == fork }); i >= 0 {
		return g.Branches[i]
	}
	return nil
}

func (g *Group) addBranch(now time.Time, fork pigeonhole.ReadCap, r wire.Removal) {
	if g.branchAt(fork) == nil && len(g.Branches) < maxBranches {
		g.Branches = append(g.Branches, &branch{Fork: fork, End: fork, Removal: r, Until: now.Add(keepFor).Unix()})
		g.changed()
	}
}

// noteBranch compares a box of ours with one that readers may hold in its place, or nil if we have not seen that.
func (g *Group) noteBranch(now time.Time, ours Kept, theirs []byte) {
	fork := g.after(ours.At, theirs)
	if fork == g.after(ours.At, ours.Data) {
		return
	}
	for _, r := range removalsIn(theirs) {
		g.shutOut(r, true)
	}
	g.addBranch(now, fork, slices.Concat(removalsIn(theirs), removalsIn(ours.Data))[0])
}

// traceReader follows a member past the box that they hold in the place of one of ours. Their acks say
// where our stream moved for them, so we find their branch even if nobody can give us a box of it.
func (g *Group) traceReader(now time.Time, m *member, ours Kept) {
	counter := ours.At.Counter()
	moved := slices.Contains(m.SawMoves, counter)
	if m.OnBranch == nil {
		next := ours.At.Advance(1)
		if moved {
			next = g.afterMove(ours.At)
		}
		// They told us of the removal before they acknowledged the move.
		if next != g.after(ours.At, ours.Data) && len(g.ShutOut) > 0 {
			m.OnBranch = &next
			g.addBranch(now, next, wire.Removal{Whom: g.ShutOut[0]})
		}
		return
	}
	switch b := g.branchAt(*m.OnBranch); {
	case !moved || b == nil || counter < b.End.Counter():
	case b.Signpost != nil && counter == b.End.Counter():
		m.OnBranch = nil
	default:
		b.stop()
		b.End, b.Signpost = g.afterMove(b.End.Advance(counter-b.End.Counter())), nil
		g.changed()
	}
}

// noteStrayAck takes an ack of another box than ours. Unless that is a signpost, a branch may go so far.
func (g *Group) noteStrayAck(m *member, c claim) {
	isAcked := func(b *branch) bool { return b.Signpost != nil && digestOf(b.Signpost.Signature[:]) == c.Digest }
	if slices.ContainsFunc(g.Branches, isAcked) {
		return
	}
	m.Strayed = g.Start + uint64(c.Position) + 1
	for _, b := range g.Branches {
		b.stop() // and so its signpost is sent again
		if b.Signpost != nil && m.Strayed > b.End.Counter() {
			b.Signpost, b.End = nil, b.End.Advance(1)
		}
	}
}

func (g *Group) stepBranches(now time.Time) {
	for _, b := range slices.Clone(g.Branches) {
		switch {
		case g.all.alarm.Due(time.Unix(b.Until, 0)):
			b.stop()
			g.Branches = slices.DeleteFunc(g.Branches, func(other *branch) bool { return other == b })
			g.changed()
		case b.Signpost != nil:
			g.sendSignpost(now, b)
		case b.reading == nil:
			g.readBranch(now, b)
		case g.all.alarm.Due(b.readAt.Add(g.patience(g.anyFar(now)))):
			g.writeSignpost(now, b)
		}
	}
}

// strayedTo is the counter after the furthest box that a member has read on a branch.
func (g *Group) strayedTo() (counter uint64) {
	for _, m := range g.others() {
		counter = max(counter, m.Strayed)
	}
	return counter
}

func (g *Group) readBranch(now time.Time, b *branch) {
	read := g.readOf(g.me(), b.End)
	read.Own, read.Far = false, g.anyFar // the replica may have it too
	read.Got = func(now time.Time, box carrier.Box) {
		b.End, b.readAt = g.after(box.At, box.Data), now
		for _, r := range removalsIn(box.Data) {
			g.shutOut(r, true)
		}
		if b.End != box.At.Advance(1) {
			b.stop()
		}
		g.changed()
	}
	b.reading, b.readAt = g.all.Carrier.Read(now, read), now
	b.reading.Inquire(now)
	if strayed := g.strayedTo(); strayed > b.End.Counter() {
		b.reading.Expect(now, strayed-1, false)
	}
	g.all.alarm.Soon()
}

// writeSignpost ends a branch. Counters only rise, so our own stream must first have passed it.
func (g *Group) writeSignpost(now time.Time, b *branch) {
	if in := g.answering(); in != nil && in.Stage >= sealing {
		return // our next box has been promised
	}
	end := b.End.Advance(max(g.strayedTo(), b.End.Counter()) - b.End.Counter())
	for g.Own.Read().Counter() <= end.Counter()+1 {
		if !g.hasRoom() {
			return
		}
		g.write(now, &wire.Message{Type: wire.TypeControl, Extension: g.extension()}, nil)
	}
	next, ok := g.all.Store.Box(g.ID, g.me().Key, end.Counter()+1)
	if !ok {
		return
	}
	index := next.At.Index()
	for _, m := range g.remaining() {
		g.leaveAside(now, m, end, index[:])
	}
	e := &wire.Extension{Stamp: Stamp{Order: g.Clock}, Removals: []wire.Removal{b.Removal}}
	msg := &wire.Message{Type: wire.TypeControl, Extension: e}
	b.stop()
	b.End, b.Signpost = end, new(g.Own.At(end).Sign(wire.Piece(msg.Bytes(), 0)))
	// Readers find that the next box does not follow the signpost, and ask for what they have missed.
	g.write(now, &wire.Message{Type: wire.TypeControl, Extension: g.extension()}, nil)
}

// sendSignpost does so once in a run, while anyone may need it. It shares its counter with a box
// of our own, and so cannot be kept with those.
func (g *Group) sendSignpost(now time.Time, b *branch) {
	if b.writes != nil || !g.awaited(int64(b.End.Counter()+1-g.Start)) {
		return
	}
	var ways []carrier.Way
	if g.all.Carrier.Ways().Replica {
		ways = append(ways, carrier.Deposit)
	}
	if g.all.Carrier.Ways().Direct {
		ways = append(ways, carrier.Broadcast)
	}
	for _, way := range ways {
		b.writes = append(b.writes, g.all.Carrier.Write(now, carrier.Write{
			Box: *b.Signpost, Way: way, Reach: g.reach, Done: func(time.Time, carrier.Outcome) {},
		}))
	}
}

func (g *Group) stopBranches() {
	for _, b := range g.Branches {
		b.stop()
	}
}

func (b *branch) stop() {
	stopReading(&b.reading)
	for i := range b.writes {
		stopWriting(&b.writes[i], false)
	}
	b.writes = nil
}
