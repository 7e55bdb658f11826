// Package group is katzenqt1 group chat over Pigeonhole boxes. Each member
// writes one stream and follows everyone else's, and newcomers enter by voucher.
//
// Groups is a state machine for one goroutine.
package group

import (
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/fxamacker/cbor/v2"

	"roost/internal/pace"
	"roost/proto/group/internal/voucher"
	"roost/proto/group/internal/wire"
	"roost/proto/pigeonhole"
	"roost/proto/pigeonhole/carrier"
)

// The most characters in a member's name, and the most bytes in a file or text and in a reaction.
const (
	MaxName     = wire.MaxName
	MaxFile     = 16 << 20
	MaxReaction = wire.MaxReaction
)

// Exchange is the post-quantum half of a voucher's seal.
type Exchange = voucher.Exchange

// CTIDH is the Exchange on the wire, and the default.
type CTIDH = voucher.CTIDH

// When says how readily something optional is done.
type When uint8

// The choices. What Auto means is up to each setting.
const (
	Auto When = iota
	Always
	Never
)

// Config is what Groups needs.
type Config struct {
	Carrier carrier.Carrier
	Store   Store
	Rand    io.Reader
	Wall    func() time.Time
	// Offload runs work beside the node's loop, and then done within it.
	Offload func(work func(), done func(now time.Time))
	// Exchange replaces CTIDH, which takes over a second a join, in simulations.
	Exchange Exchange
	// Restores is how often the store has been recognised as a backup that was put back.
	Restores int64
	// Receipts is Always for a receipt after 30 s. Auto waits longer on a radio.
	Receipts When
	// Pack is Always to put waiting texts in one box. Auto does so once every member is known to read them.
	Pack When
}

// Groups is all the groups of a node.
type Groups struct {
	Config
	groups []*Group
	alarm  pace.Alarm
}

// Group is one group.
type Group struct {
	ID   int64
	Name string

	all   *Groups
	dirty bool
	state

	outgoing
	talk
	depositor
	doubter
	recovery
	errand     carrier.Writing
	unsorted   bool // a box has come that may move lines
	discarding bool // the history has just been cleared
	pruneAt    time.Time
	emptied    bool // the last pruning left nothing to delete
}

// state is what is stored of a group, as CBOR. Field names are its format.
type state struct {
	Format  int
	Own     pigeonhole.WriteCap // at our next box
	Start   uint64              // the counter of our first
	Members []*member           // ourselves first
	Clock   uint64              // the furthest order that we have written or read

	Joining    *joining
	Inductions []*induction

	// Our stream.
	Unconfirmed int64 // the position of the first box that may not have reached anyone
	LastLine    int64 // the position of the last box with a line. Nobody owes an ack for those after it
	Long        []*longWrite
	Aborts      map[int64]uint64 // how often each long line was cancelled, which spoils the stream of its pieces
	PlainFrom   *int64           // see mayLackTwins
	Owed        owed
	LastEpoch   int64 // of our last box
	Restored    restored

	UnackedSince int64         // by the steady clock, in seconds; 0 if no receipt is owed
	Discarded    int64         // by the steady clock, in nanoseconds: when the history was last cleared
	ShutOut      []wire.Prefix // who has been removed
	Moves        []move        // of our stream, lately
	Branches     []*branch
	Expelled     bool // we have been removed

	Errands  []pigeonhole.Box // tombstones that withdraw a voucher
	Retired  bool             // left; kept only for its errands and its farewell
	Farewell *farewell
}

// Load resumes every stored group.
func Load(now time.Time, config Config) (*Groups, error) {
	if config.Exchange == nil {
		config.Exchange = CTIDH{}
	}
	all := &Groups{Config: config}
	for _, saved := range all.Store.Groups() {
		g := &Group{ID: saved.ID, Name: saved.Name, all: all}
		if err := cbor.Unmarshal(saved.State, &g.state); err != nil || len(g.Members) == 0 {
			return nil, fmt.Errorf("the keys of group %q are damaged", saved.Name)
		}
		all.groups = append(all.groups, g)
		if g.Format < format {
			g.upgrade(now, saved.State)
		}
		g.resume(now)
	}
	all.alarm.Soon()
	return all, nil
}

// List returns the groups that we are in or are joining.
func (all *Groups) List() []*Group {
	return slices.DeleteFunc(slices.Clone(all.groups), func(g *Group) bool { return g.Retired })
}

func (all *Groups) add(name, ownName string) *Group {
	g := &Group{ID: all.Store.AddGroup(name), Name: name, all: all}
	g.Format, g.Restored.Count = format, all.Restores
	g.newStream(ownName)
	all.groups = append(all.groups, g)
	return g
}

func (g *Group) newStream(ownName string) {
	g.Own = pigeonhole.NewWriteCap(g.all.Rand)
	g.Start = g.Own.Read().Counter()
	g.Members = []*member{newMember(wire.Person{Name: ownName, Cap: g.Own.Read()})}
	g.changed()
}

// Create founds a group of one.
func (all *Groups) Create(name, ownName string) *Group {
	g := all.add(name, ownName)
	g.me().Roster[0] = wire.PrefixOf(g.me().Key)
	return g
}

// Rename changes our name, and tells the groups that know us by another.
func (all *Groups) Rename(ownName string) {
	for _, g := range all.List() {
		sealed := slices.ContainsFunc(g.Inductions, func(in *induction) bool { return in.Stage >= sealing && in.Stage != ended })
		switch {
		case g.me().Name == ownName && g.Owed.Name == "", !wire.ValidName(ownName):
		case g.Joining == nil && len(g.Members) == 1 && !sealed:
			g.me().Name = ownName
			g.changed()
		case g.Owed.Name != ownName:
			g.Owed.Name = ownName
			g.changed()
		}
	}
}

func (g *Group) stop() {
	g.stopSending()
	g.stopDeposits()
	g.stopChecks()
	g.Joining.stop()
	for _, in := range g.Inductions {
		in.stop()
	}
	for _, m := range g.Members {
		m.stop()
	}
}

// changed has the group saved and looked at again before the turn ends.
func (g *Group) changed() {
	g.dirty = true
	g.all.alarm.Soon()
}

// LookAgain has every group looked at, because what can carry its boxes has changed.
func (all *Groups) LookAgain() {
	for _, g := range all.groups {
		g.depositsIdle = false
	}
	all.alarm.Soon()
}

// Wake tells when to call Tick.
func (all *Groups) Wake() time.Time { return all.alarm.Next }

// Tick moves every group on and saves those that changed. It must be called,
// if due, before the store is committed.
func (all *Groups) Tick(now time.Time) {
	all.alarm.Reset(now)
	all.groups = slices.DeleteFunc(all.groups, func(g *Group) bool {
		g.step(now)
		if g.Retired && len(g.Errands) == 0 && g.Farewell == nil && g.emptied {
			all.Store.DeleteGroup(g.ID)
			return true
		}
		if g.dirty {
			g.dirty = false
			all.Store.SaveGroup(g.ID, wire.Marshal(&g.state))
		}
		return false
	})
}

func (g *Group) step(now time.Time) {
	g.runErrands(now)
	g.prune(now)
	if g.Retired {
		g.stepFarewell(now)
		return
	}
	if g.Joining != nil {
		g.stepJoin(now)
	}
	if !g.IsMember() || g.Expelled {
		return
	}
	g.follow(now, g.me())
	for _, m := range g.followed() {
		g.follow(now, m)
	}
	g.sortLines()
	if g.stepRecovery(now) {
		for _, in := range g.Inductions {
			g.stepInduction(now, in)
		}
		g.composeNext(now)
	}
	g.stepTwins(now)
	g.stepLong(now)
	g.stepSending(now)
	g.stepDeposits(now)
	g.stepDoubts(now)
}

// IsMember reports whether we are in the group, as opposed to waiting to be let in.
func (g *Group) IsMember() bool { return g.Joining == nil || g.Joining.Done }

// notice adds an event to the history. by and subject may be nil.
func (g *Group) notice(kind EventKind, by, subject *member, values map[string]string) int64 {
	return g.all.Store.AddLine(g.ID, noticeLine(kind, by, subject, values))
}

func noticeLine(kind EventKind, by, subject *member, values map[string]string) Line {
	line := Line{State: Notice, Event: &Event{Kind: kind, Values: values}}
	if by != nil {
		line.Author = by.Key
	}
	if subject != nil {
		line.Event.Subject = subject.Key
	}
	return line
}

func (all *Groups) epoch() int64 {
	epoch, _ := pigeonhole.Epoch(all.Wall())
	return epoch
}

// yield has the node see to other work before the groups go on.
func (all *Groups) yield(now time.Time) { all.alarm.Due(now.Add(time.Millisecond)) }

func (all *Groups) random(n int) []byte {
	b := make([]byte, n)
	if _, err := io.ReadFull(all.Rand, b); err != nil {
		panic(err) // a node without randomness must not go on
	}
	return b
}

// since is how long ago a stored time, in seconds of the steady clock, was.
func since(now time.Time, seconds int64) time.Duration { return now.Sub(time.Unix(seconds, 0)) }

// stopReading and stopWriting end what may be nil.
func stopReading(r *carrier.Reading) {
	if *r != nil {
		(*r).Stop()
		*r = nil
	}
}

func stopWriting(w *carrier.Writing, recall bool) {
	if *w != nil {
		(*w).Stop(recall)
		*w = nil
	}
}
