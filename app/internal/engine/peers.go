package engine

import (
	"bytes"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/vmihailenco/msgpack/v5"

	"roost/app/api"
	"roost/proto/pigeonhole"
	"roost/proto/reticulum"
	"roost/store"
)

func (e *Engine) listPeers(now time.Time, _ api.None) ([]api.Peer, error) {
	return append(e.reticulumPeers(now), e.spore.peers(now)...), nil
}

// reticulumPeers lists the destinations with a path, those remembered from before, and the relays in between.
func (e *Engine) reticulumPeers(now time.Time) []api.Peer {
	peers := e.DB.Peers(false)
	index := map[reticulum.Address]int{}
	for n, p := range peers {
		index[p.Address] = n
	}
	entry := func(address reticulum.Address) *store.Peer {
		if _, ok := index[address]; !ok {
			index[address], peers = len(peers), append(peers, store.Peer{Path: reticulum.Path{Address: address}})
		}
		return &peers[index[address]]
	}
	relays, pinned := map[reticulum.Address]bool{}, reticulum.Address{}
	for _, k := range e.client.Known() {
		p := entry(k.Address)
		if p.Name, p.AppData = pigeonhole.ReplicaName, []byte{byte(k.Flags)}; k.Pinned {
			pinned = k.Address
		}
	}
	for _, path := range e.net.Paths() {
		entry(path.Address).Path = path
		if path.NextHop != path.Address {
			if relay := entry(path.NextHop); path.Heard.After(relay.Heard) {
				relays[path.NextHop], relay.Hops, relay.Interface, relay.Heard = true, 1, path.Interface, path.Heard
			}
		}
	}
	list := make([]api.Peer, len(peers))
	for n, p := range peers {
		list[n] = e.describePeer(now, p)
		if list[n].Pinned = p.Address == pinned; relays[p.Address] {
			list[n].Kind = "relay"
		}
	}
	return list
}

func (e *Engine) describePeer(now time.Time, p store.Peer) api.Peer {
	out := api.Peer{
		Network: "reticulum", Address: p.Address.String(), Name: p.Petname, Hops: p.Hops, Heard: e.wallTime(now, p.Heard),
		Kind: "destination", Petname: p.Petname, Blocked: p.Blocked,
	}
	name := announcedName(p.AppData)
	if p.Name == pigeonhole.ReplicaName {
		out.Kind, out.Flags, name = "replica", pigeonhole.FlagsOf(p.AppData).Words(), "replica"
	}
	if out.Name == "" {
		out.Name = name
	}
	if i := e.byID[p.Interface]; i != nil {
		if out.Via = i.name; i.radio != nil {
			out.Signal = signalOf(i.radio.signals[p.Address])
		}
		if p.Hops > 1 {
			out.NextHop = p.NextHop.String()
		}
	}
	return out
}

// announcedName reads the name that most Reticulum programs put in an announce:
// bare text, or the first item of a msgpack array.
func announcedName(appData []byte) string {
	name := string(appData)
	if d := msgpack.NewDecoder(bytes.NewReader(appData)); !utf8.Valid(appData) {
		if _, err := d.DecodeArrayLen(); err == nil {
			name, _ = d.DecodeString() // no name if it is anything else
		}
	}
	if name = api.CleanLine(name); strings.ContainsRune(name, utf8.RuneError) {
		return ""
	}
	return name
}

func (e *Engine) changePeer(now time.Time, change api.PeerChange) (api.None, error) {
	if change.Action == "petname" {
		if _, err := checkName("petname", change.Petname); change.Petname != "" && err != nil {
			return api.None{}, err
		}
	}
	address, err := reticulum.ParseAddress(change.Peer)
	if err != nil {
		if handled, err := e.spore.changePeer(now, change); handled {
			return api.None{}, err
		}
		if address, err = e.peerNamed(now, change.Peer); err != nil {
			return api.None{}, err
		}
	}
	switch change.Action {
	case "request-path":
		e.net.RequestPath(now, address)
	case "drop-path":
		e.net.DropPath(address)
	case "pin":
		if path, ok := e.net.Path(address); ok && path.Name != pigeonhole.ReplicaName {
			return api.None{}, refuse("%s is not a replica", address)
		}
		e.client.Pin(now, address)
	case "unpin":
		e.client.Pin(now, reticulum.Address{})
	case "petname":
		e.DB.SetPetname(address, api.CleanLine(change.Petname))
	case "block", "unblock":
		e.DB.SetBlocked(address, change.Action == "block")
		e.net.Block(address, change.Action == "block")
		e.client.Hurry(now)
	default:
		return api.None{}, misuse("a Reticulum peer takes request-path, drop-path, pin, unpin, petname, block or unblock, not %q", change.Action)
	}
	return api.None{}, nil
}

// peerNamed finds the one Reticulum peer with a name or the start of an address.
func (e *Engine) peerNamed(now time.Time, name string) (reticulum.Address, error) {
	name = strings.TrimSpace(name)
	matches := slices.DeleteFunc(e.reticulumPeers(now), func(p api.Peer) bool {
		return !strings.EqualFold(p.Name, name) && (len(name) < 4 || !strings.HasPrefix(p.Address, strings.ToLower(name)))
	})
	if len(matches) != 1 || name == "" {
		return reticulum.Address{}, refuse("%d peers match %q; give the whole address (32 hex digits for Reticulum, 16 for SPORE)", len(matches), name)
	}
	return reticulum.ParseAddress(matches[0].Address)
}
