package engine

import (
	"io"
	"math/rand/v2"
	"slices"
	"time"

	"roost/app/api"
	"roost/proto/spore"
	"roost/store"
)

// sporeSide joins the SPORE node to the engine: its links, and its topics and direct mail as conversations.
type sporeSide struct {
	*Engine
	node    *spore.Node
	records store.Spore
	dice    *rand.Rand
	ownName string

	links   []*sporeLink
	byName  map[string]*sporeLink
	relayed uint64

	ignored       map[spore.Address]bool // blocked peers, and the public room if it is not followed
	directory     sporeDirectory
	fetches       map[spore.ID]spore.File // the last word of each that is under way
	free          []spore.ID              // files to fetch unasked
	strangerBytes int                     // added to the history since it was last trimmed
}

// kindIgnored is the engine's own kind of record. The key is an address.
const kindIgnored = "ignored"

func (e *Engine) loadSpore(now time.Time, p *protocols) (*sporeSide, error) {
	var seed [32]byte
	if _, err := io.ReadFull(e.Rand, seed[:]); err != nil {
		return nil, err
	}
	s := &sporeSide{
		Engine: e, records: store.Spore{DB: e.DB}, dice: rand.New(rand.NewChaCha8(seed)), ownName: p.nameOr(e.settings.Name),
		byName: map[string]*sporeLink{}, ignored: map[spore.Address]bool{}, fetches: map[spore.ID]spore.File{}, strangerBytes: trimEvery,
	}
	s.records.Records(kindIgnored, func(key string, _ []byte) {
		var address spore.Address
		copy(address[:], key)
		s.ignored[address] = true
	})
	tuning := e.settings.Spore
	var err error
	s.node, err = spore.Load(now, spore.Config{
		Name: s.ownName, Store: s.records, Random: e.Rand, Wall: e.Host.Wall, Offload: e.offload,
		Mix: tuning.Mix, StoreBytes: tuning.MaxStoreMB << 20, OfflineWindow: time.Duration(tuning.OfflineDays) * 24 * time.Hour,
	})
	if err != nil {
		return nil, err
	}
	p.net.ListenPlain(sporeMesh)
	s.takeEvents()
	return s, nil
}

func (s *sporeSide) Wake() time.Time {
	at := s.node.Wake()
	for _, l := range s.links {
		if l.radio == nil && len(l.waiting) > 0 && l.freeAt.Before(at) {
			at = l.freeAt
		}
	}
	return at
}

func (s *sporeSide) Tick(now time.Time) { s.node.Tick(now) }

func (s *sporeSide) address() string { return s.node.Address().String() }

// doubtsClock reports whether the date is in doubt though neighbours are there to confirm it.
func (s *sporeSide) doubtsClock(now time.Time) bool {
	return s.node.Counters().ClockDoubted &&
		slices.ContainsFunc(s.node.Peers(), func(p spore.Peer) bool { return p.Hops == 1 && now.Sub(p.Heard) < 3*time.Hour })
}

// renamed is announced from the next route.
func (s *sporeSide) renamed(name string) {
	if name != s.ownName {
		s.ownName, s.directory = name, sporeDirectory{}
	}
}

func (s *sporeSide) ignore(address spore.Address, ignored bool) {
	if s.ignored[address] == ignored {
		return
	}
	if s.ignored[address] = ignored; ignored {
		s.records.PutRecord(kindIgnored, string(address[:]), nil)
	} else {
		s.records.DeleteRecord(kindIgnored, string(address[:]))
	}
}

var sporeStates = [...]string{
	spore.Queued: api.Queued, spore.Transmitted: api.Sent, spore.Relayed: api.Stored, spore.Acknowledged: api.Read, spore.Failed: api.Failed,
}

// takeEvents writes what the node has to tell into the history, in the turn in which it happened.
func (s *sporeSide) takeEvents() (any bool) {
	for _, event := range s.node.Events() {
		any = true
		switch event := event.(type) {
		case spore.Message:
			s.keep(event)
		case spore.Progress:
			s.DB.SetMessageState(event.Tag, sporeStates[event.State], event.Note)
		case spore.File:
			s.fetched(event)
		case spore.Rekeyed:
			s.rekeyed(event)
		}
	}
	return any
}

// sporeDrops words the counts of envelopes that were not taken.
func sporeDrops(c spore.Counters) [5]sporeDrop {
	return [...]sporeDrop{
		{"duplicate", c.Duplicate}, {"malformed", c.Malformed}, {"forged", c.Forged}, {"expired", c.Expired}, {"over quota", c.OverQuota},
	}
}

type sporeDrop struct {
	reason string
	count  int
}

func (s *sporeSide) count(totals map[string]uint64) {
	c := s.node.Counters()
	totals["relayed"] += s.relayed
	drops := sporeDrops(c)
	for _, d := range append(drops[:], sporeDrop{"unreadable", c.Unreadable}, sporeDrop{"damped", c.Damped}, sporeDrop{"shed", c.Shed}) {
		if d.count > 0 {
			totals["dropped: spore "+d.reason] = uint64(d.count)
		}
	}
}
