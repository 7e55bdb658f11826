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

	"roost/proto/group/internal/voucher"
	"roost/proto/group/internal/wire"
	"roost/proto/internal/pace"
	"roost/proto/pigeonhole"
	"roost/proto/pigeonhole/client"
)

// MaxName is the most characters in a member's name, and MaxFile the most bytes in a file or text.
const (
	MaxName = wire.MaxName
	MaxFile = 16 << 20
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
	Client *client.Client
	Store  Store
	Rand   io.Reader
	Wall   func() time.Time
	// Offload runs work beside the node's loop, and then done within it.
	Offload func(work func(), done func(now time.Time))
	// Exchange replaces CTIDH, which takes over a second a join, in simulations.
	Exchange Exchange
	// Receipts is Always for a receipt after 30 s. Auto waits longer on a radio.
	Receipts When
	// Pack is Always to put waiting texts in one box. Auto does so once every
	// member has been seen to write version 5.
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

	write     *client.Write // of state.Writing
	chunks    chunkWriter
	refusal   string // why a replica would not take it
	offerAt   time.Time
	recovered int // boxes so far
	recovery  *client.Follower
	errand    *client.Write
	backfill  backfill
	idle      bool // the outbox is known to be empty
}

// state is what is stored of a group, as CBOR. Field names are its format.
type state struct {
	Own     pigeonhole.WriteCap // at our next box
	Start   uint64              // the counter of our first
	Members []*member           // ourselves first

	Joining    *joining
	Inductions []*induction
	Writing    *writing
	Recovering bool // our stream has boxes that this copy of it did not write

	OweIntroducedAt *wire.IntroducedAt
	UnackedSince    int64 // by the steady clock, in seconds; 0 if no receipt is owed
	Backfilled      int64 // the epoch whose rewrites are done
	LastEpoch       int64 // of our last box

	Errands []pigeonhole.Box // tombstones that withdraw a voucher
	Retired bool             // left; kept only for its errands
}

// Load resumes every stored group.
func Load(config Config) (*Groups, error) {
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

// Rename changes our name in the groups where nobody has learned it yet.
func (all *Groups) Rename(ownName string) {
	for _, g := range all.List() {
		sealed := slices.ContainsFunc(g.Inductions, func(in *induction) bool { return in.Stage >= sealing && in.Stage != ended })
		if g.Joining == nil && len(g.Members) == 1 && !sealed && g.me().Name != ownName {
			g.me().Name = ownName
			g.changed()
		}
	}
}

// Leave deletes a group's keys and history. Nobody is told.
func (g *Group) Leave() {
	errands := append(g.Errands, g.withdrawal()...)
	g.stop()
	g.all.Store.RetireGroup(g.ID)
	g.state = state{Members: []*member{{}}, Errands: errands, Retired: true}
	g.changed()
}

func (g *Group) stop() {
	g.abandonWrite()
	g.recovery.Stop()
	g.all.Client.Abandon(g.backfill.write)
	g.Joining.stop(g)
	for _, in := range g.Inductions {
		in.stop(g)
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

// Wake tells when to call Tick.
func (all *Groups) Wake() time.Time { return all.alarm.Next }

// Tick moves every group on and saves those that changed. It must be called,
// if due, before the store is committed.
func (all *Groups) Tick(now time.Time) {
	all.alarm.Reset(now)
	all.groups = slices.DeleteFunc(all.groups, func(g *Group) bool {
		g.step(now)
		if g.Retired && len(g.Errands) == 0 {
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
	g.runErrands()
	if g.Retired {
		return
	}
	if g.Joining != nil {
		g.stepJoin(now)
	}
	if !g.IsMember() {
		return
	}
	for _, m := range g.others() {
		g.follow(now, m)
	}
	for _, in := range g.Inductions {
		g.stepInduction(now, in)
	}
	g.stepWriting(now)
	g.stepBackfill(now)
}

// IsMember reports whether we are in the group, as opposed to waiting to be let in.
func (g *Group) IsMember() bool { return g.Joining == nil || g.Joining.Done }

func (g *Group) notice(format string, args ...any) {
	g.all.Store.AddLine(g.ID, Line{State: Notice, Text: fmt.Sprintf(format, args...)})
}

func (all *Groups) epoch() int64 {
	epoch, _ := pigeonhole.Epoch(all.Wall())
	return epoch
}

func (all *Groups) random(n int) []byte {
	b := make([]byte, n)
	if _, err := io.ReadFull(all.Rand, b); err != nil {
		panic(err) // a node without randomness must not go on
	}
	return b
}
