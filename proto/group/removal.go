package group

import (
	"bytes"
	"crypto/ecdh"
	"crypto/sha512"
	"crypto/subtle"
	"slices"
	"time"

	"filippo.io/edwards25519"
	"golang.org/x/crypto/blake2b"

	"roost/proto/group/internal/voucher"
	"roost/proto/group/internal/wire"
	"roost/proto/pigeonhole"
	"roost/proto/pigeonhole/carrier"
)

// A member who learns of a removal moves their own stream on with a fresh salt,
// and seals that to each member who remains. The box that says so is the last
// that the removed can read. Every member does this for themselves, so removals
// that cross simply add up.

const (
	removalsPerBox = 2
	saltsPerBox    = 7 // the rest get theirs in a box aside
	hintSize       = 4
	maxNotedMoves  = 8 // of one stream; so many fit in a receipt
)

type salt [len(wire.SealedSalt{}) - hintSize]byte

// move is a box after which our stream moved. Those whom we meet later may begin before it. It is stored.
type move struct {
	At   pigeonhole.ReadCap
	When int64 // by the steady clock, in seconds
}

// CannotFollow lists the members, other than one, who are not known to run a roost that can follow a removal.
func (g *Group) CannotFollow(but pigeonhole.Key) (keys []pigeonhole.Key) {
	for _, m := range g.Members[1:] {
		if m.Key != but && !m.Extended && !g.joinedDirectly(m) && !m.Left && !g.isShutOut(m) {
			keys = append(keys, m.Key)
		}
	}
	return keys
}

// joinedDirectly reports whether we added a member by direct delivery, which shows their client until they write.
func (g *Group) joinedDirectly(m *member) bool {
	return !m.Plain && slices.ContainsFunc(g.Inductions, func(in *induction) bool {
		return in.Direct && in.Request != nil && in.Request.Cap.Key() == m.Key
	})
}

// Remove shuts a member out. CannotFollow must list nobody.
func (g *Group) Remove(key pigeonhole.Key) {
	g.shutOut(wire.Removal{Whom: wire.PrefixOf(key), By: wire.PrefixOf(g.me().Key)}, true)
}

// Hide stops following a member. They are not told, and can still read.
func (g *Group) Hide(key pigeonhole.Key) {
	g.unfollow(g.byKey(key))
	g.notice(Hid, g.me(), g.byKey(key), nil)
}

func (g *Group) unfollow(m *member) {
	g.giveUpAll(m)
	m.stop()
	m.Removed, m.Rivals, m.known = true, nil, 0
	g.depositsIdle = false
	g.changed()
}

func (g *Group) isShutOut(m *member) bool { return slices.Contains(g.ShutOut, wire.PrefixOf(m.Key)) }

// shutOut acts on a removal, and says whether our stream has yet to move for it.
func (g *Group) shutOut(r wire.Removal, owed bool) {
	if !owed {
		g.Owed.Removals = slices.DeleteFunc(g.Owed.Removals, func(other wire.Removal) bool { return other.Whom == r.Whom })
	}
	if slices.Contains(g.ShutOut, r.Whom) || len(g.ShutOut) >= 4*maxMembers {
		return
	}
	g.ShutOut = append(g.ShutOut, r.Whom)
	m := g.byPrefix(r.Whom)
	if m != nil {
		g.notice(Removed, g.byPrefix(r.By), m, nil)
	}
	switch {
	case m == g.me():
		g.beExpelled()
	case m != nil && !m.Removed:
		m.Remover = &r.By
		g.unfollow(m)
	}
	if owed {
		g.Owed.Removals = append(g.Owed.Removals, r)
	}
	g.changed()
}

// beExpelled ends all that we were waiting for, since we no longer read or write.
func (g *Group) beExpelled() {
	g.Expelled = true
	g.stop()
	for _, in := range g.Inductions {
		if in.Stage != ended {
			g.endInduction(in, "you were removed first")
		}
	}
	for _, m := range g.Members {
		g.giveUpAll(m)
	}
}

// remaining lists who is to follow our stream, the hidden included.
func (g *Group) remaining() []*member {
	return slices.DeleteFunc(slices.Clone(g.Members[1:]), func(m *member) bool { return m.Left || g.isShutOut(m) })
}

// removedBy lists whom a member has shut out.
func (g *Group) removedBy(remover *member) []*member {
	by := wire.PrefixOf(remover.Key)
	return slices.DeleteFunc(slices.Clone(g.Members), func(m *member) bool { return m.Remover == nil || *m.Remover != by })
}

// noteLastRead has us read each removed member as far as their remover had, and no further. Without that,
// whoever was away would lack their last lines, and never meet those whom they added.
func (g *Group) noteLastRead(now time.Time) {
	for _, m := range g.Members {
		if m.Remover == nil {
			continue
		}
		remover := g.byPrefix(*m.Remover)
		if remover == g.me() {
			g.noteExists(now, m, m.AckSent) // by another copy of this node
		} else if remover != nil {
			for _, counter := range remover.Acks {
				if m.spans(counter) {
					g.noteExists(now, m, counter)
				}
			}
		}
	}
}

// moveOn writes the box that moves our stream.
func (g *Group) moveOn(now time.Time) {
	e, at := g.extension(), g.Own.Read()
	e.Removals = slices.Clone(g.Owed.Removals[:min(len(g.Owed.Removals), removalsPerBox)])
	remaining := g.remaining()
	for _, m := range remaining[:min(len(remaining), saltsPerBox)] {
		if pad, ok := g.pairKey(m, at); ok {
			var sealed wire.SealedSalt
			own := g.saltAt(at)
			subtle.XORBytes(sealed[:], slices.Concat(make([]byte, hintSize), own[:]), pad[:])
			e.Salts = append(e.Salts, sealed)
		}
	}
	msg := &wire.Message{Type: wire.TypeControl, Extension: e}
	g.addAcksOf(msg, g.removedBy(g.me()))
	g.write(now, msg, nil)
	for _, m := range remaining[min(len(remaining), saltsPerBox):] {
		g.leaveSalt(now, m, at)
	}
}

// saltAt follows from our key and the box, so that a restored backup finds it again.
func (g *Group) saltAt(at pigeonhole.ReadCap) salt {
	hash := blake2b.Sum256(slices.Concat([]byte("roost salt"), g.Own[:32], at[:]))
	return salt(hash[:])
}

// pairKey is a secret that only we and one member share, for one box of either's stream.
func (g *Group) pairKey(m *member, at pigeonhole.ReadCap) (key [32]byte, ok bool) {
	point, err := new(edwards25519.Point).SetBytes(m.Key[:])
	if err != nil {
		return key, false
	}
	scalar := sha512.Sum512(g.Own[:32])
	ours, _ := ecdh.X25519().NewPrivateKey(scalar[:32]) // both lengths are right
	theirs, _ := ecdh.X25519().NewPublicKey(point.BytesMontgomery())
	shared, err := ours.ECDH(theirs)
	box := at.Secret("roost removal")
	return blake2b.Sum256(slices.Concat(shared, box[:])), err == nil
}

// saltStream is where a salt is left for a member who has none in the box itself.
func saltStream(pairKey [32]byte) pigeonhole.WriteCap {
	return voucher.Stream(blake2b.Sum256(slices.Concat([]byte("roost salt box"), pairKey[:])))
}

func (g *Group) leaveSalt(now time.Time, m *member, at pigeonhole.ReadCap) {
	own := g.saltAt(at)
	g.leaveAside(now, m, at, own[:])
}

// leaveAside tells one member how to go on from a box that moves our stream: by a salt, or at an index.
func (g *Group) leaveAside(now time.Time, m *member, at pigeonhole.ReadCap, how []byte) {
	if key, ok := g.pairKey(m, at); ok {
		box := kept(saltStream(key).Sign(slices.Concat([]byte{wire.Salt}, how)), Aside, now)
		box.Own, box.Position, box.Due = true, g.position(), true
		g.all.Store.PutBox(g.ID, box)
		g.depositsIdle = false
	}
}

// welcome leaves a new member the salts of our recent moves. Whoever added them may not have read those yet.
func (g *Group) welcome(now time.Time, m *member) {
	g.Moves = slices.DeleteFunc(g.Moves, func(mv move) bool { return since(now, mv.When) > keepFor })
	for _, mv := range g.Moves {
		g.leaveSalt(now, m, mv.At)
	}
}

// moved takes the box after which a stream moves.
func (g *Group) moved(now time.Time, m *member, at pigeonhole.ReadCap, e *wire.Extension) {
	for _, r := range e.Removals {
		// The removed remove nobody. A member who read this in time passes it on.
		if !m.Removed {
			g.shutOut(r, m != g.me())
		}
	}
	if m == g.me() {
		own := g.saltAt(at)
		g.Own = g.Own.At(g.Own.Read().Mutate(own[:]))
		g.Moves = append(g.Moves, move{at, now.Unix()})
		m.Next = g.Own.Read()
		m.stopStream()
		return
	}
	if g.Expelled {
		return
	}
	m.stopStream()
	m.Moving, m.MovedAt = &at, withMove(m.MovedAt, at.Counter())
	pad, _ := g.pairKey(m, at)
	for _, sealed := range e.Salts {
		if bytes.HasPrefix(sealed[:], pad[:hintSize]) {
			subtle.XORBytes(sealed[:], sealed[:], pad[:])
			m.followMove(at.Advance(1).Mutate(sealed[hintSize:]))
			return
		}
	}
}

// withMove adds a box's counter to the last few after which a stream moved.
func withMove(counters []uint64, counter uint64) []uint64 {
	return append(counters[max(0, len(counters)+1-maxNotedMoves):], counter)
}

// followMove puts all that comes after a member's move onto their new stream.
func (m *member) followMove(first pigeonhole.ReadCap) {
	for _, h := range m.Holes {
		if h.At.Counter() >= first.Counter() {
			h.stop()
			h.At = first.Advance(h.At.Counter() - first.Counter())
		}
	}
	m.Next, m.Moving, m.inquire = first.Advance(m.Next.Counter()-first.Counter()), nil, true
}

func (g *Group) awaitSalt(now time.Time, m *member) {
	key, ok := g.pairKey(m, *m.Moving)
	if m.saltReading != nil || !ok {
		return
	}
	read := g.readOf(m, saltStream(key).Read())
	read.Limit, read.Patient = 1, true
	read.Got = func(_ time.Time, box carrier.Box) {
		if first, ok := readAside(*m.Moving, box.Data); ok {
			m.saltReading = nil
			m.followMove(first)
			g.changed()
		}
	}
	m.saltReading = g.all.Carrier.Read(now, read)
	m.saltReading.Expect(now, read.At.Counter(), false)
}

// readAside returns the box that follows a move, from what leaveAside wrote.
func readAside(move pigeonhole.ReadCap, data []byte) (first pigeonhole.ReadCap, ok bool) {
	how, marked := bytes.CutPrefix(data, []byte{wire.Salt})
	switch key := move.Key(); {
	case marked && len(how) == len(salt{}):
		return move.Advance(1).Mutate(how), true
	case marked && len(how) == len(pigeonhole.Index{}):
		first = pigeonhole.ReadCap(slices.Concat(key[:], how))
		return first, first.Counter() == move.Counter()+1
	}
	return first, false
}
