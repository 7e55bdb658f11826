package engine

import (
	"cmp"
	"encoding/hex"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/unicode/norm"

	"roost/app/api"
	"roost/proto/spore"
)

// unknownName stands for the senders of unsigned mail, and for strangers beyond maxDirect.
const unknownName = "unknown"

// sporeDirectory gives each peer a name that no other can pass for, and that can be typed after an @.
type sporeDirectory struct {
	stale  bool // the peers may have changed
	people []person
	names  map[spore.Address]string
}

func parseSporeAddress(text string) (address spore.Address, ok bool) {
	b, err := hex.DecodeString(strings.Join(strings.Fields(text), ""))
	copy(address[:], b)
	return address, err == nil && len(b) == len(address)
}

func foldName(name string) string { return strings.ToLower(norm.NFC.String(api.CleanLine(name))) }

func (s *sporeSide) names() map[spore.Address]string {
	d := &s.directory
	if d.names != nil && !d.stale {
		return d.names
	}
	peers := s.node.Peers()
	people := make([]person, len(peers), len(peers)+2)
	for i, p := range peers {
		people[i] = person{p.Address.String(), p.Name, p.Petname}
	}
	if d.stale = false; d.names != nil && slices.Equal(people, d.people) {
		return d.names
	}
	d.people, d.names = people, map[spore.Address]string{}
	names := distinctNames(append(people, person{petname: s.ownName}, person{petname: unknownName}))
	uses := map[string]int{}
	for _, name := range names {
		uses[foldName(name)]++
	}
	for i, p := range peers {
		// The part of the address that tells like names apart is short enough to be forged.
		if _, isAddress := parseSporeAddress(names[i]); p.Petname != "" || !isAddress && names[i][0] != '~' && uses[foldName(names[i])] == 1 {
			d.names[p.Address] = names[i]
		}
	}
	return d.names
}

func (s *sporeSide) nameOf(address spore.Address) string {
	if address == (spore.Address{}) {
		return unknownName
	}
	return cmp.Or(s.names()[address], address.String())
}

// peersNamed lists the peers that a name, an invite, an address or the start of one could mean.
func (s *sporeSide) peersNamed(typed string) (matches []spore.Address) {
	typed = strings.TrimPrefix(strings.TrimSpace(typed), "@")
	if invite, err := spore.ParseInvite(typed); err == nil {
		return []spore.Address{invite.Address}
	}
	typed = foldName(typed)
	names := s.names()
	var byAddress []spore.Address
	for _, p := range s.node.Peers() {
		switch {
		case typed == "":
		case foldName(names[p.Address]) == typed:
			return []spore.Address{p.Address}
		case foldName(p.Name) == typed:
			matches = append(matches, p.Address)
		case len(typed) >= 4 && strings.HasPrefix(p.Address.String(), typed):
			byAddress = append(byAddress, p.Address)
		}
	}
	return append(matches, byAddress...)
}

func (s *sporeSide) findPeer(typed string) (spore.Address, error) {
	matches := s.peersNamed(typed)
	switch typed = strings.TrimSpace(typed); {
	case len(matches) == 0:
		return spore.Address{}, refuse("no SPORE peer called %.40q has been heard; wait until `peers` lists them, or give an invite or an address of 16 hex digits", typed)
	case len(matches) > 1:
		return spore.Address{}, refuse("%d peers answer to %.40q; use one of their whole names, such as @%s or @%s",
			len(matches), typed, s.nameOf(matches[0]), s.nameOf(matches[1]))
	case matches[0] == s.node.Address():
		return spore.Address{}, refuse("that is this node's own address")
	}
	return matches[0], nil
}

// holdName makes the name that a peer goes by now its petname, so that nobody can take it over.
func (s *sporeSide) holdName(address spore.Address) {
	name := s.names()[address]
	if p, _ := s.node.Peer(address); p.Petname == "" && name != "" && !strings.Contains(name, "~") {
		_ = s.setPetname(address, name) // it stays as it was
	}
}

func (s *sporeSide) setPetname(address spore.Address, petname string) error {
	if _, isAddress := parseSporeAddress(petname); isAddress || foldName(petname) == unknownName {
		return refuse("%q cannot be a petname, since @%[1]s means something else", petname)
	}
	s.directory.stale = true
	return refusal(s.node.SetPetname(address, api.CleanLine(petname)))
}

// refusal passes on one of the node's errors, which are all worded for the user.
func refusal(err error) error {
	if err != nil {
		return refuse("%v", err)
	}
	return nil
}

func (s *sporeSide) peers(now time.Time) (list []api.Peer) {
	for _, p := range s.node.Peers() {
		out := api.Peer{
			Network: "spore", Address: p.Address.String(), Name: s.names()[p.Address], Hops: p.Hops, Via: p.Via, Heard: s.wallTime(now, p.Heard),
			Kind: "node", Target: "@" + s.nameOf(p.Address), Fingerprint: s.node.Fingerprint(p.Address),
			Petname: p.Petname, Blocked: s.ignored[p.Address], Verified: p.Confirmed,
		}
		if l := s.byName[p.Via]; l != nil && l.radio != nil {
			out.Signal = signalOf(l.radio.signals[signalKey(p.Address)])
		}
		if p.Mix {
			out.Flags = []string{"mix"}
		}
		list = append(list, out)
	}
	return list
}

// changePeer reports false if the peer is none of SPORE's.
func (s *sporeSide) changePeer(_ time.Time, change api.PeerChange) (handled bool, err error) {
	if len(s.peersNamed(change.Peer)) == 0 && !strings.HasPrefix(change.Peer, "@") {
		return false, nil
	}
	address, err := s.findPeer(change.Peer)
	switch {
	case err != nil:
	case address == spore.Address{}:
		err = refuse("the address of all zeros is the public room, not a peer")
	case change.Action == "petname":
		err = s.setPetname(address, change.Petname)
	case change.Action == "verify":
		if err = refusal(s.node.Confirm(address)); err == nil {
			s.holdName(address)
		}
	case change.Action == "block", change.Action == "unblock":
		// As a contact it stays in the list, where it can be unblocked.
		p, _ := s.node.Peer(address)
		if err = s.setPetname(address, p.Petname); err == nil {
			s.ignore(address, change.Action == "block")
		}
	default:
		err = misuse("a SPORE peer takes petname, verify, block or unblock, not %q", change.Action)
	}
	return true, err
}
