package group

import (
	"bytes"
	"slices"
	"time"

	"golang.org/x/crypto/blake2b"

	"roost/proto/group/internal/wire"
	"roost/proto/pigeonhole"
)

// A restored node that writes too soon puts a second box at an index. The digests in
// messages and acks give that away, and what both boxes say goes out again.

// maxDigested is the most boxes that one digest sums up.
const maxDigested = 8

// digest sums up a box of a stream, and those before it back to one that has a
// digest of its own. Two copies of a node that wrote different boxes differ in it.
func (g *Group) digest(m *member, counter uint64) wire.Digest {
	var run []byte
	for n := range uint64(maxDigested) {
		box, ok := g.all.Store.Box(g.ID, m.Key, counter-n)
		if !ok || len(box.Data) == 0 {
			return wire.Digest{}
		}
		run = append(run, box.Signature[:]...)
		if hasDigest(box.Data) {
			break
		}
	}
	return digestOf(run)
}

func hasDigest(data []byte) bool {
	msg := wholeMessage(data)
	return msg != nil && msg.Extension != nil
}

func digestOf(signatures []byte) wire.Digest {
	hash := blake2b.Sum256(signatures)
	return wire.Digest{hash[0], hash[1] | 1}
}

func differ(a, b wire.Digest) bool { return a != b && a != wire.Digest{} && b != wire.Digest{} }

// checkChain acts if a box that another copy wrote does not follow ours. Those that we wrote before it
// may then be unknown to its readers, who hold others in their places.
func (g *Group) checkChain(now time.Time, at pigeonhole.ReadCap, data []byte) {
	msg, counter := wholeMessage(data), at.Counter()
	if msg == nil || msg.Extension == nil || !differ(msg.Extension.Previous, g.digest(g.me(), counter-1)) {
		return
	}
	from := min(g.lackedFrom(), g.startedAt)
	var last *Kept
	for _, box := range g.all.Store.OwnBoxes(g.ID, from, int(max(0, int64(counter-g.Start)-from))) {
		if !box.Adopted && box.At.Counter() < counter {
			g.disown(now, box)
			last = &box
		}
	}
	if last != nil {
		g.seekDigested(now, last.At.Counter())
	}
}

// seekDigested looks for other boxes in the places of ours that a digest sums up, since any of them may be what differs.
func (g *Group) seekDigested(now time.Time, counter uint64) {
	for n := range uint64(maxDigested) {
		box, ok := g.all.Store.Box(g.ID, g.me().Key, counter-n)
		if ok && (n == 0 || !box.Adopted) {
			g.seek(now, box, 0)
		}
		if !ok || hasDigest(box.Data) {
			return
		}
	}
}

// seek looks for another box in the place of one of ours.
func (g *Group) seek(now time.Time, box Kept, line int64) {
	me := g.me()
	if !box.Rivalled && !slices.ContainsFunc(me.Holes, func(h *hole) bool { return h.At == box.At }) && len(me.Holes) < maxHoles {
		g.addHole(now, me, &hole{At: box.At, Line: line, Unlike: append([]byte{}, box.Data...)})
	}
}

func (g *Group) closeSeek(at pigeonhole.ReadCap) {
	me := g.me()
	if i := slices.IndexFunc(me.Holes, func(h *hole) bool { return h.At == at && h.Long == nil }); i >= 0 {
		if line := me.Holes[i].Line; line != 0 {
			g.all.Store.DeleteLine(line)
		}
		g.closeHole(me, me.Holes[i])
	}
}

// rival takes another box that a copy of this node signed for the place of one of ours.
// One that cannot be read, such as a tombstone, only shows that ours has no place there.
func (g *Group) rival(now time.Time, box Kept, other pigeonhole.Opened, readable bool) {
	box, ok := g.all.Store.Box(g.ID, g.me().Key, box.At.Counter())
	sought := box.Doubted && readable
	cancelled := len(box.Data) == 0 && !sought
	if !ok || box.Rivalled || cancelled || readable && bytes.Equal(box.Data, other.Data) {
		return
	}
	g.closeSeek(box.At)
	g.recover(now)
	g.noteBranch(now, box, other.Data)
	theirs := kept(other, InStream, now)
	theirs.Own, theirs.Position, theirs.Order = true, box.Position, box.Order
	theirs.Marks, theirs.Adopted, theirs.Rivalled = Marks{Confirmed: true}, true, true
	if readable {
		g.Restored.Boxes++
		g.checkChain(now, other.At, other.Data)
		// A pointer does not say what came before it, so the other copy may have written that too.
		before, ok := g.all.Store.Box(g.ID, g.me().Key, box.At.Counter()-1)
		if ok && !hasDigest(other.Data) && !before.Adopted && before.Position >= g.startedAt {
			g.seek(now, before, 0)
		}
		theirs.Lines = g.ownLines(now, theirs)
		if msg := wholeMessage(other.Data); msg != nil && (msg.Extension == nil || len(msg.Extension.Removals) == 0) {
			g.wrote(now, theirs, msg)
			g.retractAcks()
		}
	}
	both := slices.DeleteFunc(slices.Clone(box.Lines), func(id int64) bool { return !slices.Contains(theirs.Lines, id) })
	g.sendAgain(box, both)
	if readable && !box.Left && !box.Confirmed {
		// Nobody has seen ours, so theirs simply takes its place.
		g.stopDeposit(box.ID)
		g.land(box.Position, true)
		g.setStates(theirs.Lines, Stored)
		g.all.Store.PutBox(g.ID, theirs)
		return
	}
	g.sendAgain(theirs, both)
	box.Lines, box.Disputed, box.Rivalled = both, true, true
	g.all.Store.PutBox(g.ID, box)
	g.confirm(box)
	g.noticeFork()
}

// disputes reports whether a member may have read other boxes than ours, up to the one that they ack.
func (g *Group) disputes(m *member, c claim) bool {
	if m.Unsure && c.Position >= g.Restored.From {
		m.Unsure = false
		return true
	}
	if !differ(c.Digest, g.digest(g.me(), g.Start+uint64(c.Position))) {
		return false
	}
	g.noteStrayAck(m, c)
	return true
}

// dispute sends again what we wrote at some positions, and looks for what a member has read there instead.
func (g *Group) dispute(now time.Time, m *member, from, through int64) {
	if !m.Extended {
		from = max(from, g.Restored.From)
	}
	for _, box := range g.all.Store.OwnBoxes(g.ID, from, int(max(0, through-from+1))) {
		// A member with no digests is taken to have read what the other copy wrote.
		if box.Position > through || box.Adopted && !m.Extended {
			continue
		}
		// The other copy may have moved the stream at any of them, and then its last box is elsewhere.
		mayMove := len(g.ShutOut) > 0 && box.Position < from+watchedHoles
		if m.Extended && box.Position == through {
			g.seekDigested(now, box.At.Counter())
		} else if m.Extended && mayMove {
			g.seek(now, box, 0)
		}
		g.disown(now, box)
		if m.Extended {
			g.traceReader(now, m, box)
		}
	}
}

// disown sends again what a box says, since someone may hold another in its place.
func (g *Group) disown(now time.Time, box Kept) {
	if !box.Disputed {
		g.noteBranch(now, box, nil)
		g.sendAgain(box, nil)
		box.Lines, box.Disputed = nil, true
		g.all.Store.PutBox(g.ID, box)
		g.noticeFork()
	}
}

// sendAgain queues what a box says, but for some lines. Readers know a line by its identity, and show it once.
func (g *Group) sendAgain(box Kept, except []int64) {
	if box.Disputed {
		return
	}
	for _, line := range box.Lines {
		if !slices.Contains(except, line) {
			g.all.Store.SetLineState(line, Queued, "")
			g.Long = slices.DeleteFunc(g.Long, func(long *longWrite) bool { return long.Line == line })
		}
	}
	if msg := wholeMessage(box.Data); msg != nil {
		if msg.Person != nil {
			g.Owed.Introductions = append(g.Owed.Introductions, *msg.Person)
		}
		if e := msg.Extension; e != nil {
			g.Owed.Reactions = append(g.Owed.Reactions, e.Reactions...)
			g.Owed.Removals = append(g.Owed.Removals, e.Removals...)
			if e.Name != "" {
				g.Owed.Name = g.me().Name
			}
		}
	}
	for _, m := range g.others() {
		m.AckSent, m.BeganSent = 0, false
	}
	g.outboxEmpty = false
	g.changed()
}

// noticeFork tells the user, once in a run, that an index was used twice.
func (g *Group) noticeFork() {
	if !g.forkNoticed {
		g.forkNoticed = true
		g.notice(Forked, nil, nil, nil)
	}
}
