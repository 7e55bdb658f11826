package spore

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"slices"

	"roost/proto/spore/internal/custody"
	"roost/proto/spore/internal/envelope"
	"roost/proto/spore/internal/onion"
	"roost/proto/spore/internal/ratchet"
	"roost/proto/spore/internal/seal"
)

func (n *Node) initiates(p *peer) bool { return bytes.Compare(n.address[:], p.Address[:]) < 0 }

// session is the ratchet to write to p with, or nil when a seal is the safer choice.
//
// A reference node derives its root once, from the prekeys that were current when it first heard
// us, and one message that it cannot open spoils its session for good. So it is sent a first
// ratchet message only while neither side has ever had another prekey.
func (n *Node) session(p *peer) *ratchet.Session {
	n.settlePrekeys()
	own := n.prekeys.Ring.Newest()
	theirs, _ := p.prekey()
	basis := [2]seal.Key{own.Public, theirs}
	// A first message opens only if the peer has heard our prekey. Out of its reach, as when mail
	// goes by bag, there is no learning in time that it has not.
	via, _ := n.route(p.Address)
	if len(p.Sessions) > 0 && !p.Stalled {
		if s := &p.Sessions[0]; s.CanSend() && (s.Confirmed() || via != nil && p.Basis == basis) {
			return s
		}
	}
	rootsAgree := len(p.Sessions) == 0 && !n.prekeys.Rotated && len(p.Prekeys) == 1
	if via == nil || !n.initiates(p) || !p.Roost && !rootsAgree {
		return nil
	}
	s, ok := ratchet.Initiate(n.cfg.Random, own.Pair, theirs)
	if !ok {
		return nil
	}
	p.adopt(s)
	p.Basis = basis
	return &p.Sessions[0]
}

// adopt makes s the current session. The one before stays, for mail that is still on its way.
func (p *peer) adopt(s ratchet.Session) {
	old := p.Sessions
	p.Sessions, p.Stalled = append([]ratchet.Session{s}, old[:min(len(old), 1)]...), false
	clear(old)
}

// encrypt returns the payload and flags of direct mail to p, whose prekey is known.
func (n *Node) encrypt(p *peer, plaintext []byte, sealOnly bool) ([]byte, byte) {
	if !sealOnly {
		if s := n.session(p); s != nil {
			payload := s.Encrypt(plaintext)
			n.savePeer(p)
			return payload, envelope.Encrypted | envelope.Ratchet
		}
	}
	prekey, _ := p.prekey()
	return seal.To(n.cfg.Random, prekey, plaintext), envelope.Encrypted
}

func (n *Node) decrypt(a *arrival) ([]byte, bool) {
	if a.Has(envelope.Ratchet) {
		if !a.verified() {
			return nil, false
		}
		return n.unratchet(n.sender(a), a)
	}
	plaintext, ok := n.prekeys.Ring.Open(a.Payload)
	if !ok {
		n.mayTry(a, len(n.prekeys.Ring))
		return nil, false
	}
	// A reference node that can ratchet always does, so a seal means that it has lost the session.
	if p := n.peer(a.sender); p != nil && !p.Roost && !p.Stalled && len(p.Sessions) > 0 && p.Sessions[0].Confirmed() {
		p.Stalled = true
		n.savePeer(p)
	}
	return plaintext, true
}

func (n *Node) unratchet(p *peer, a *arrival) ([]byte, bool) {
	for i := range p.Sessions {
		if plaintext, ok := p.Sessions[i].Decrypt(n.cfg.Random, n.now, a.Payload); ok {
			p.Sessions[0], p.Sessions[i], p.Stalled = p.Sessions[i], p.Sessions[0], false
			n.pruneSkipped(p)
			n.savePeer(p)
			return plaintext, true
		}
	}
	n.mayTry(a, 16*(1+len(p.Prekeys)*len(n.prekeys.Ring)))
	if n.initiates(p) {
		return nil, false
	}
	// The initiator began from whichever of our prekeys it had heard, and one of its own.
	for _, theirs := range slices.Backward(p.Prekeys) {
		for _, own := range slices.Backward(n.prekeys.Ring) {
			s, _ := ratchet.Respond(own.Pair, theirs)
			if plaintext, ok := s.Decrypt(n.cfg.Random, n.now, a.Payload); ok {
				p.adopt(s)
				n.pruneSkipped(p)
				n.savePeer(p)
				return plaintext, true
			}
		}
	}
	return nil, false
}

func (n *Node) pruneSkipped(p *peer) (pruned bool) {
	keep := strangerSkipped
	if p.Contact {
		keep = contactSkipped
	}
	for i := range p.Sessions {
		pruned = p.Sessions[i].Prune(n.now.Add(-n.cfg.OfflineWindow), keep) || pruned
		keep -= len(p.Sessions[i].Skipped)
	}
	return pruned
}

// takeDirect reads mail addressed to this node. A receipt is issued only for what was verified
// and understood, so that it means "stored for the reader".
func (n *Node) takeDirect(a *arrival) bool {
	if id, ok := receiptFor(a.Envelope); ok {
		n.takeReceipt(a, id)
		return false
	}
	plaintext := a.Payload
	if a.Has(envelope.Encrypted) {
		var ok bool
		if plaintext, ok = n.decrypt(a); !ok {
			n.counters.Unreadable++
			return false
		}
		if inner, ok := onion.Peel(plaintext); ok {
			n.takeOnion(a, inner)
			return false
		}
	}
	if !n.secondCopy(a, plaintext) && !n.show(a, Message{Direct: true, Encrypted: a.Has(envelope.Encrypted)}, plaintext) {
		return false
	}
	if a.verified() {
		n.acknowledge(a, n.links)
	}
	return true
}

// takeHidden tries mail that is sealed and addressed to nobody (§9).
func (n *Node) takeHidden(a *arrival) bool {
	if !n.mayTry(a, len(n.prekeys.Ring)) {
		return false
	}
	plaintext, ok := n.prekeys.Ring.Open(a.Payload)
	if !ok {
		return false
	}
	if inner, ok := onion.Peel(plaintext); ok {
		n.takeOnion(a, inner)
		return true
	}
	return n.show(a, Message{Direct: true, Encrypted: true}, plaintext)
}

// secondCopy recognises mail that was encrypted again for a retry: it has the same author, expiry
// and text. Its own ID differs, so a keyed digest of those is remembered as if it were one.
func (n *Node) secondCopy(a *arrival, plaintext []byte) bool {
	if !a.verified() || !a.Has(envelope.AckReq) {
		return false
	}
	mac := hmac.New(sha256.New, n.key.Seed())
	mac.Write(slices.Concat(binary.BigEndian.AppendUint32(a.sender[:], a.Expiry), plaintext))
	digest := ID(mac.Sum(nil))
	if n.seen(digest) {
		// Only roost keeps its expiries distinct. Another program may say the same thing twice in a second.
		return n.sender(a).Roost || a.Has(envelope.Flood)
	}
	n.custody.Put(n.now, custody.Label{ID: digest, Marks: custody.Delivered}, nil, 0)
	return false
}

func receiptFor(e envelope.Envelope) (ID, bool) {
	if e.Type != envelope.Data || e.Has(envelope.Encrypted) || len(e.Payload) != 1+len(ID{}) || e.Payload[0] != tagReceipt {
		return ID{}, false
	}
	return ID(e.Payload[1:]), true
}

// acknowledge floods a receipt (§8). Signing is deterministic, so a repeat has the same ID.
func (n *Node) acknowledge(a *arrival, links []*link) {
	if !a.Has(envelope.AckReq) {
		return
	}
	e := envelope.Envelope{
		Flags: envelope.Flood, Hops: envelope.MaxHops, Expiry: a.Expiry, Dest: a.sender,
		Payload: append([]byte{tagReceipt}, a.id[:]...),
	}.Sign(n.key)
	id, first := e.ID(), false
	if !n.custody.Find(id).Held() {
		entry := n.custody.Put(n.now, label(e, id, custody.Own|custody.Clear), e.Wire(), n.life(a.Expiry))
		n.offerNew(entry, nil)
		first = true
	}
	for _, l := range links {
		o := order{class: ClassAnswer}
		if !first || !n.contacts.Has(a.sender) {
			o.bucket = &l.receipts
		}
		n.transmit(l, e, id, o)
	}
}

// freeAcknowledged stops carrying mail whose recipient has signed for it.
func (n *Node) freeAcknowledged(a *arrival) {
	id, ok := receiptFor(a.Envelope)
	if !ok || !a.verified() {
		return
	}
	if entry := n.custody.Find(id); entry.Held() && entry.Dest == a.sender && !entry.Is(custody.Own) {
		n.withdrawEverywhere(id)
		n.custody.Release(entry)
	}
}
