package group

import (
	"errors"
	"maps"
	"slices"
	"time"

	"roost/proto/group/internal/wire"
	"roost/proto/pigeonhole"
	"roost/proto/pigeonhole/carrier"
)

const (
	// maxMembers is what a ReplyWho can list.
	maxMembers = 255
	// maxRivals is how many Introductions of one member we keep, and how many
	// of their streams we try until one speaks.
	maxRivals = 4
)

// member is someone in the group, or once in it. Exported fields are stored.
type member struct {
	Key     pigeonhole.Key
	Name    string
	NamedAt uint64 // the counter of the box that last changed it
	Petname string
	Removed bool // we no longer follow them: they are hidden, or shut out
	Left    bool
	// Remover is who shut them out, unless we had hidden them. We read as far as the remover had.
	Remover *wire.Prefix
	Where   whereabouts

	// What their boxes have shown of their client.
	Writes5  bool
	Extended bool // it writes roost's extension
	Plain    bool // it has written a box without

	// Their stream.
	Next      pigeonhole.ReadCap
	Start     uint64
	Rivals    []pigeonhole.ReadCap // streams from other Introductions of the same key
	Moving    *pigeonhole.ReadCap  // the box after which it moves, while we lack the salt
	Holes     []*hole
	Order     uint64   // the furthest of their lines
	Unsorted  []uint64 // the counters of boxes whose lines may yet move
	LastBox   string   // what it was, in words
	LastEpoch int64
	Problem   string // with the last box that was refused

	// Their numbering of the group: their own entries, then up to Inherits those of Parent.
	Roster        map[uint8]wire.Prefix
	Parent        *pigeonhole.Key
	Inherits      uint8
	Introductions []introduction
	IntroducedAt  *pigeonhole.Index // held until an Introduction matches it

	// Their acks.
	Acks      map[uint8]uint64    // the latest, by their numbering
	Claims    []claim             // of our stream, yet to be acted on
	Skipped   []int64             // the positions of boxes of ours that they have passed over
	AckedOurs int64               // how many of our boxes they have acknowledged
	Since     int64               // how many we had written when we met them
	Unsure    bool                // their next ack may be of what another copy of this node wrote
	Strayed   uint64              // the counter after the last box of such a copy that they acknowledged
	SawMoves  []uint64            // the last boxes after which, for them, our stream moved
	OnBranch  *pigeonhole.ReadCap // the Fork of the branch that they read, if they read one

	// Our acks of them.
	LastContent uint64   // the counter of their last box that earns a receipt
	AckSent     uint64   // the last that we acknowledged
	Midway      bool     // we began to read them where our inductor had come to
	BeganSent   bool     // and have told them so
	AckSentAt   int64    // our position then
	GivenUp     []uint64 // boxes that our next ack passes, though we have not read them
	MovedAt     []uint64 // the last boxes after which their stream moved
	Dissent     uint64   // a box that their next one does not follow, or 0

	progress
}

// progress is how reading a member's stream is going.
type progress struct {
	reading       carrier.Reading
	rivalReadings []carrier.Reading
	saltReading   carrier.Reading
	inquire       bool   // the next read should ask at once
	known         uint64 // the furthest of their boxes that someone has read
	behindSince   time.Time
	scanUntil     time.Time
	shift         int // which holes are watched, if not all can be
	shiftAt       time.Time
}

type introduction struct {
	By  pigeonhole.Key
	Box pigeonhole.Index
}

func newMember(p wire.Person) *member {
	return &member{Key: p.Cap.Key(), Name: p.Name, Next: p.Cap, Start: p.Cap.Counter(), Roster: map[uint8]wire.Prefix{}, Acks: map[uint8]uint64{}}
}

func (g *Group) me() *member { return g.Members[0] }

// others returns the members whom we follow and wait for.
func (g *Group) others() []*member {
	return slices.DeleteFunc(slices.Clone(g.Members[1:]), func(m *member) bool { return m.Removed || m.Left })
}

// followed is others, and those who have gone but whose last boxes we may still lack.
func (g *Group) followed() []*member {
	return slices.DeleteFunc(slices.Clone(g.Members[1:]), func(m *member) bool { return m.Removed && m.Remover == nil })
}

func (g *Group) byKey(key pigeonhole.Key) *member {
	if i := slices.IndexFunc(g.Members, func(m *member) bool { return m.Key == key }); i >= 0 {
		return g.Members[i]
	}
	return nil
}

// byPrefix returns the member whose key starts so, if there is exactly one.
func (g *Group) byPrefix(prefix wire.Prefix) (found *member) {
	for _, m := range g.Members {
		if wire.PrefixOf(m.Key) == prefix {
			if found != nil {
				return nil
			}
			found = m
		}
	}
	return found
}

// rosterOf returns a member's whole roster as far as we know it, inherited entries included.
func (g *Group) rosterOf(m *member) map[uint8]wire.Prefix {
	roster := maps.Clone(m.Roster)
	limit := uint8(255)
	// A chain of introducers cannot be longer than the group, unless it is a loop.
	for range g.Members {
		if m.Parent == nil {
			break
		}
		limit = min(limit, m.Inherits)
		m = g.byKey(*m.Parent)
		for index, prefix := range m.Roster {
			if _, taken := roster[index]; !taken && index <= limit {
				roster[index] = prefix
			}
		}
	}
	return roster
}

func indexOf(roster map[uint8]wire.Prefix, key pigeonhole.Key) (uint8, bool) {
	for _, index := range slices.Sorted(maps.Keys(roster)) {
		if roster[index] == wire.PrefixOf(key) {
			return index, true
		}
	}
	return 0, false
}

// number records a member's numbering. The first assignment of an index wins.
func (m *member) number(msg *wire.Message) {
	if msg.Numbers == nil {
		return
	}
	prefixes := msg.Numbers.Prefixes
	if len(prefixes) == 0 && msg.Person != nil {
		prefixes = []wire.Prefix{wire.PrefixOf(msg.Person.Cap.Key())}
	}
	for i, prefix := range prefixes {
		index := msg.Numbers.First + uint8(i)
		if _, taken := m.Roster[index]; !taken {
			m.Roster[index] = prefix
		}
	}
}

// introduced takes an Introduction from author's box.
func (g *Group) introduced(now time.Time, author *member, box pigeonhole.ReadCap, p wire.Person) {
	m := g.byKey(p.Cap.Key())
	switch {
	case m == g.me():
		if index, ok := indexOf(m.Roster, author.Key); ok && g.Joining != nil && p.Cap == g.Joining.Live && !g.Joining.Introduced {
			g.Joining.Introduced, g.Owed.IntroducedAt = true, &wire.IntroducedAt{Introducer: index, Box: box.Index()}
		}
		return
	case m == nil && len(g.Members) >= maxMembers:
		author.Problem = "an introduction was ignored: the group is full"
		return
	case m == nil:
		m = g.meet(now, author, p)
	case m.mayBeRival(p.Cap):
		// Two members answered one voucher, and only one of the streams will ever be written.
		m.stop()
		m.Rivals = append(m.Rivals, p.Cap)
	}
	if m.Parent == nil && len(m.Introductions) < maxRivals {
		m.Introductions = append(m.Introductions, introduction{author.Key, box.Index()})
	}
}

func (m *member) mayBeRival(at pigeonhole.ReadCap) bool {
	silent := m.Next.Counter() == m.Start && at.Counter() == m.Start
	return silent && at != m.Next && !slices.Contains(m.Rivals, at) && len(m.Rivals) < maxRivals && !m.Removed
}

// meet adds a member whom author has introduced.
func (g *Group) meet(now time.Time, author *member, p wire.Person) *member {
	m := newMember(p)
	m.Since, m.Where.MetAt, m.Removed = g.position(), now.Unix(), g.isShutOut(m)
	g.Members = append(g.Members, m)
	var values map[string]string
	if author == g.me() {
		values = g.inducted(m)
		g.mayLackTwins(m.Since)
	} else {
		g.mayLackTwins(author.lacksFrom())
	}
	g.notice(Added, author, m, values)
	if !m.Removed {
		g.welcome(now, m)
	}
	return m
}

// inherit joins each held introduced_at to its Introduction, if that has shown up.
func (g *Group) inherit() {
	for _, m := range g.Members[1:] {
		for _, in := range m.Introductions {
			if m.IntroducedAt == nil || in.Box != *m.IntroducedAt {
				continue
			}
			if index, ok := indexOf(g.rosterOf(g.byKey(in.By)), m.Key); ok {
				m.Parent, m.Inherits, m.Introductions, m.IntroducedAt = &in.By, index, nil, nil
			}
		}
	}
}

// owedNumbers numbers the members whom our roster lacks, or returns nil.
func (g *Group) owedNumbers() *wire.Numbers {
	roster := g.me().Roster
	numbered := map[wire.Prefix]bool{}
	for _, prefix := range roster {
		numbered[prefix] = true
	}
	next := g.nextNumber()
	n := wire.Numbers{First: uint8(next)}
	for _, m := range g.others() {
		if prefix := wire.PrefixOf(m.Key); !numbered[prefix] && next+len(n.Prefixes) < 256 {
			n.Prefixes, numbered[prefix] = append(n.Prefixes, prefix), true
		}
	}
	if len(n.Prefixes) == 0 {
		return nil
	}
	return &n
}

// nextNumber is the one after the highest in our roster. That has gaps if a restore has lost us a box that gave numbers.
func (g *Group) nextNumber() (next int) {
	for index := range g.me().Roster {
		next = max(next, int(index)+1)
	}
	return next
}

func (g *Group) membership() [32]byte {
	keys := []pigeonhole.Key{g.me().Key}
	for _, m := range g.others() {
		keys = append(keys, m.Key)
	}
	return wire.MembershipHash(keys)
}

// replyWho describes the group to a newcomer, who reads each stream from where we have come.
func (g *Group) replyWho() *wire.ReplyWho {
	own, size := g.me().Roster, g.nextNumber()
	r := &wire.ReplyWho{Places: make([]*wire.Person, size), Rosters: make([][]wire.RosterEntry, size)}
	placeOf := func(m *member) *uint8 {
		if m != nil && !m.Removed && !m.Left {
			if place, ok := indexOf(own, m.Key); ok {
				return &place
			}
		}
		return nil
	}
	for place := range r.Places {
		m := g.byPrefix(own[uint8(place)])
		if at := placeOf(m); at == nil || int(*at) != place {
			continue
		}
		r.Places[place] = &wire.Person{Name: m.Name, Cap: m.Next}
		if m.Moving != nil {
			r.Places[place].Cap = *m.Moving
		}
		if m == g.me() {
			r.Places[place].Cap, r.Introducer = g.Own.Read(), place
		}
		roster := g.rosterOf(m)
		for _, index := range slices.Sorted(maps.Keys(roster)) {
			r.Rosters[place] = append(r.Rosters[place], wire.RosterEntry{Index: index, Place: placeOf(g.byPrefix(roster[index]))})
		}
		for _, in := range m.Introductions {
			if by := placeOf(g.byKey(in.By)); by != nil {
				r.Introductions = append(r.Introductions, wire.PastIntroduction{Introducer: *by, Box: in.Box[:], Member: uint8(place)})
			}
		}
	}
	return r
}

// adopt takes the group as an inductor described it. Our roster is theirs, with ourselves next.
func (g *Group) adopt(now time.Time, r *wire.ReplyWho) error {
	me := g.me()
	if slices.ContainsFunc(r.Places, func(p *wire.Person) bool { return p != nil && p.Cap.Key() == me.Key }) {
		return errors.New("it lists us as a member already")
	}
	prefixAt := func(place *uint8) wire.Prefix {
		if place == nil || r.Places[*place] == nil {
			return wire.Prefix{}
		}
		return wire.PrefixOf(r.Places[*place].Cap.Key())
	}
	for i, p := range r.Places {
		me.Roster[uint8(i)] = prefixAt(new(uint8(i)))
		if p == nil {
			continue
		}
		m := newMember(*p)
		m.Where.MetAt, m.Midway = now.Unix(), true
		for _, e := range r.Rosters[i] {
			m.Roster[e.Index] = prefixAt(e.Place)
		}
		g.Members = append(g.Members, m)
	}
	me.Roster[uint8(len(r.Places))] = wire.PrefixOf(me.Key)
	for _, past := range r.Introductions {
		if m := g.byKey(r.Places[past.Member].Cap.Key()); len(m.Introductions) < maxRivals {
			m.Introductions = append(m.Introductions, introduction{r.Places[past.Introducer].Cap.Key(), pigeonhole.Index(past.Box)})
		}
	}
	return nil
}

// SetPetname gives a member a name of our own.
func (g *Group) SetPetname(key pigeonhole.Key, petname string) {
	g.byKey(key).Petname = petname
	g.changed()
}
