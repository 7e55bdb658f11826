package spore

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"roost/proto/spore/internal/envelope"
	"roost/proto/spore/internal/invite"
	"roost/proto/spore/internal/ratchet"
	"roost/proto/spore/internal/seal"
	"roost/proto/spore/internal/timer"
)

// A Peer is what is known of another node.
type Peer struct {
	Address Address
	Name    string // as it announces itself; anyone can take any name
	Petname string // as the user calls it
	// Contact is set once the user has written to it or named it. A contact is never forgotten.
	Contact bool
	// Confirmed says that the user compared fingerprints.
	Confirmed bool
	Mix       bool
	Heard     time.Time // by the steady clock; zero for never
	Via       string
	Hops      int
}

type peer struct {
	Peer
	Key      []byte     // pinned when first seen
	Prekeys  []seal.Key // newest last
	Issued   int64      // the date of the announce that brought the newest
	Learned  time.Time  // and when it came
	Roost    bool
	Sessions []ratchet.Session // the current one, then at most one before it
	Basis    [2]seal.Key       // the prekeys, ours and its, from which we began the current one
	Stalled  bool              // the current session seems not to work

	topics     []Address
	dirty      bool
	knockTimer timer.Timer
	knockWait  time.Duration
}

func (p *peer) prekey() (seal.Key, bool) {
	if p == nil || len(p.Prekeys) == 0 {
		return seal.Key{}, false
	}
	return p.Prekeys[len(p.Prekeys)-1], true
}

func (n *Node) peer(address Address) *peer {
	if p := n.contacts.Get(address); p != nil {
		return p
	}
	return n.strangers.Get(address)
}

func (n *Node) filePeer(p *peer) {
	if p.Contact {
		n.strangers.Delete(p.Address)
		n.contacts.Put(p.Address, p)
	} else if oldest := n.strangers.Put(p.Address, p); oldest != nil {
		n.cfg.Store.DeleteRecord(kindPeer, oldest.Address.String())
	}
}

func (n *Node) savePeer(p *peer) {
	p.dirty = false
	n.filePeer(p)
	n.put(kindPeer, p.Address.String(), p)
}

// sender is the record of a verified arrival's author, made if need be, with its key pinned.
func (n *Node) sender(a *arrival) *peer {
	p := n.peer(a.sender)
	if p == nil {
		p = &peer{Peer: Peer{Address: a.sender}}
	}
	if p.Key == nil {
		p.Key = slices.Clone(a.key)
		n.heardFrom(p, a)
		n.savePeer(p)
	}
	return p
}

// heardFrom changes only memory. It reaches the disk with the next flush.
func (n *Node) heardFrom(p *peer, a *arrival) {
	p.Heard, p.dirty = n.now, true
	if a.live() && !a.asked {
		p.Via, p.Hops = a.link.Name, hopsTravelled(a)
	}
}

// learnPeer takes a verified announce, and reports whether it changed anything that lasts.
func (n *Node) learnPeer(a *arrival, b envelope.Beacon, issued int64) (news bool) {
	p := n.sender(a)
	newest, had := p.prekey()
	// The latest announce wins, unless the last bore a date that we could never overtake. Even
	// then a prekey that has been replaced never comes back, so a replay cannot pin a dead one.
	believable := p.Issued <= n.date()+int64(day.Seconds())
	if b.Prekey != newest && (issued < p.Issued && believable || slices.Contains(p.Prekeys, b.Prekey)) {
		return false
	}
	p.topics = slices.DeleteFunc(slices.Clone(b.Topics), func(t Address) bool { return t == roostTopic || t == mixTopic })
	for _, t := range p.topics {
		n.rumours.Put(t, struct{}{})
	}
	roost, mix := slices.Contains(b.Topics, roostTopic), slices.Contains(b.Topics, mixTopic)
	rekeyed, stale := b.Prekey != newest, had && n.since(p.Learned) > stalePrekey
	if !rekeyed && b.Name == p.Name && roost == p.Roost && mix == p.Mix {
		return false
	}
	p.Name, p.Roost, p.Mix = b.Name, roost, mix
	if rekeyed {
		p.Prekeys = append(p.Prekeys[max(0, len(p.Prekeys)-peerPrekeys+1):], b.Prekey)
		p.Issued, p.Learned = issued, n.now
		n.timers.Stop(&p.knockTimer)
		p.knockWait = 0
	}
	n.savePeer(p)
	if rekeyed && p.Contact {
		n.prekeyArrived(p, stale)
	}
	return true
}

// knock asks a contact for its prekey, ever less often, for as long as mail is waiting for it.
func (n *Node) knock(p *peer) {
	if p.knockTimer.Pending() || len(n.links) == 0 {
		return
	}
	n.announceTo(p.Address, envelope.AckReq, n.links)
	p.knockWait = min(max(2*p.knockWait, 2*time.Minute), 6*time.Hour)
	n.after(&p.knockTimer, p.knockWait, func() {
		if _, known := p.prekey(); !known && n.hasMailFor(p.Address) {
			n.knock(p)
		}
	})
}

func (n *Node) contact(address Address) (*peer, error) {
	p := n.peer(address)
	switch {
	case address == n.address:
		return nil, errors.New("that is this node's own address")
	case address == Address{}:
		return nil, errors.New("the address of all zeros is the public room, not a peer")
	case p != nil && p.Contact:
		return p, nil
	case n.contacts.Full():
		return nil, fmt.Errorf("there are already %d contacts", maxPeers)
	case p == nil:
		p = &peer{Peer: Peer{Address: address}}
	}
	p.Contact = true
	n.savePeer(p)
	return p, nil
}

func (n *Node) allPeers(visit func(*peer)) {
	for _, p := range n.contacts.All() {
		visit(p)
	}
	for _, p := range n.strangers.All() {
		visit(p)
	}
}

func (n *Node) sweepPeers() {
	flush := n.since(n.lastFlush) >= flushEvery
	if flush {
		n.lastFlush = n.now
	}
	n.allPeers(func(p *peer) {
		if n.pruneSkipped(p) || flush && p.dirty {
			p.dirty = false
			n.put(kindPeer, p.Address.String(), p)
		}
	})
}

// Peers lists the contacts and then the strangers.
func (n *Node) Peers() []Peer {
	var peers []Peer
	n.allPeers(func(p *peer) { peers = append(peers, p.Peer) })
	return peers
}

// Peer finds one peer.
func (n *Node) Peer(address Address) (Peer, bool) {
	if p := n.peer(address); p != nil {
		return p.Peer, true
	}
	return Peer{}, false
}

// CanSeal reports whether a peer's prekey is known. Until it is, direct mail waits.
func (n *Node) CanSeal(address Address) bool {
	_, known := n.peer(address).prekey()
	return known
}

// SetPetname makes a peer a contact under a name of the user's, which no other may have.
func (n *Node) SetPetname(address Address, petname string) error {
	petname = envelope.CleanName(petname)
	for other, p := range n.contacts.All() {
		if petname != "" && other != address && strings.EqualFold(p.Petname, petname) {
			return fmt.Errorf("the petname %q already belongs to %s", petname, other)
		}
	}
	p, err := n.contact(address)
	if err != nil {
		return err
	}
	p.Petname = petname
	n.savePeer(p)
	return nil
}

// Confirm records that the user has compared a peer's fingerprint out of band.
func (n *Node) Confirm(address Address) error {
	if p := n.peer(address); p == nil || p.Key == nil {
		return fmt.Errorf("nothing signed by %s has arrived yet, so there is no key to confirm", address)
	}
	p, err := n.contact(address)
	if err != nil {
		return err
	}
	p.Confirmed = true
	n.savePeer(p)
	return nil
}

// Each is one code point that terminals draw two cells wide.
var emoji = []rune("🐶🐱🦁🐎🦄🐷🐘🐰🐼🐓🐧🐢🐟🐙🦋🌷🌳🌵🍄🌏🌙🔥🍌🍎🍓🌽🍕🎂🤖🎩👓🔧🎅👍⌛⏰🎁💡📕📎🔒🔑🔨🏁🚂🚲🚀🏆⚽🎸🎺🔔⚓🎧📁📌🐝🦉🍋🥕⛺🧲🎲🌈")

// Fingerprint is what two people compare to confirm a peer, or this node: the address, which
// other SPORE programs show too, and eight emoji for 48 further bits of the key's hash. Until the
// key has been seen it is the address alone.
func (n *Node) Fingerprint(address Address) string {
	digits := address.String()
	text := strings.Join([]string{digits[:4], digits[4:8], digits[8:12], digits[12:]}, " ")
	var key []byte
	if address == n.address {
		key = n.publicKey()
	} else if p := n.peer(address); p != nil {
		key = p.Key
	}
	if key != nil {
		sum := sha256.Sum256(key)
		for _, b := range sum[8:16] {
			text += " " + string(emoji[int(b)%len(emoji)])
		}
	}
	return text
}

// An Invite introduces a peer. It is not signed, so its bridges are dialled only with consent.
type Invite = invite.Peer

// ParseInvite reads a spore: link or a bare address.
func ParseInvite(text string) (Invite, error) { return invite.ParsePeer(text) }

// Invite introduces this node.
func (n *Node) Invite() Invite {
	return Invite{Address: n.address, Name: envelope.CleanName(n.cfg.Name)}
}
