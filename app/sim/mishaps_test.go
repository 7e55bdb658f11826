package sim

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"roost/app/api"
	"roost/proto/pigeonhole"
	"roost/proto/pigeonhole/replica"
	"roost/store"
)

// setting is where a group lives through its mishaps.
type setting struct {
	name         string
	hub, member  keys
	pause, heals time.Duration // between two mishaps, and at the end
	// direct says that members reach each other without the replica, so that what any of them holds must reach all.
	direct bool
}

var mishapSettings = []setting{
	{"a roost hub", hubReplica, toHub, 20 * time.Second, 15 * time.Minute, true},
	{"a stock hub", hubReplica.with(stockOnly), toHub, 20 * time.Second, 2 * time.Hour, false},
	{"stock traffic", hubReplica.with(stockOnly), toHub.with(stockOnly), 20 * time.Second, 2 * time.Hour, false},
	{"a lossy radio", quietRadio(7, 10).with(keys{"replica": "true"}), quietRadio(7, 10), 3 * time.Minute, 12 * time.Hour, true},
}

// mishaps is a group to which everything happens.
type mishaps struct {
	world
	setting
	dice    *rand.Rand
	hub     *node
	members []*node
	backups map[*node]*store.DB
	written []written
	had     map[*node]map[string]bool // what each member has ever held
	story   []string
}

// written is a text or a file, and those who were members when it was.
type written struct {
	text    string // or the file's name
	file    []byte
	author  *node
	readers []*node
}

func (m *mishaps) note(format string, args ...any) {
	m.story = append(m.story, fmt.Sprintf("%v: ", m.now.Sub(firstDay).Round(time.Second))+fmt.Sprintf(format, args...))
}

func (m *mishaps) anyMember() *node { return m.members[m.dice.IntN(len(m.members))] }

func (m *mishaps) switchOn(n *node) *node {
	if n.engine == nil {
		m.note("%s is back", n.name)
		m.check(n.launch())
	}
	return n
}

// held is a member's messages by their texts or file names.
func (m *mishaps) held(n *node) map[string][]api.Message {
	lines := map[string][]api.Message{}
	for _, line := range n.history("ridge", 0) {
		switch {
		case line.State == api.Notice, line.State == api.Gap, line.State == api.Arriving, line.State == api.Offered:
		case line.File != nil:
			lines[line.File.Name] = append(lines[line.File.Name], line)
		default:
			lines[line.Text] = append(lines[line.Text], line)
		}
	}
	return lines
}

func (m *mishaps) remember(n *node) {
	if n == m.hub {
		return
	}
	for text := range m.held(n) {
		m.had[n][text] = true
	}
}

func (m *mishaps) write() {
	n := m.switchOn(m.anyMember())
	for range 1 + m.dice.IntN(3) {
		w := written{text: fmt.Sprint(n.name, " says ", len(m.written)), author: n, readers: slices.Clone(m.members)}
		out := api.Outgoing{Target: "ridge", Confirmed: true}
		switch m.dice.IntN(8) {
		case 0:
			w.text += strings.Repeat(" and so on", 30+m.dice.IntN(60))
			out.Text = w.text
		case 1:
			copies := 1 + m.dice.IntN(100)
			if n.antenna() == nil && copies%3 == 0 {
				copies += 5000 // enough for the larger boxes
			}
			w.file = bytes.Repeat([]byte(w.text), copies)
			out.File = &api.FileData{Name: w.text, Data: w.file}
		default:
			out.Text = w.text
		}
		m.note("%.20s (%d bytes)", w.text, len(w.text)+len(w.file))
		call(m.world, n, api.Send, out)
		m.written = append(m.written, w)
	}
}

// join lets a newcomer in while everyone is in reach, and waits until all know.
func (m *mishaps) join() {
	m.mend()
	m.run(5 * m.pause) // a liar that is the only way can hold up a join
	n := m.node(fmt.Sprint("member", len(m.members)), m.member)
	inductor := m.anyMember()
	m.note("%s adds %s", inductor.name, n.name)
	m.check(inductor.invite("ridge", n))
	m.members, m.had[n] = append(m.members, n), map[string]bool{}
	m.await(m.heals, n.name+" is known to all", func() bool {
		return !slices.ContainsFunc(m.members, func(n *node) bool { return n.members("ridge") < len(m.members) })
	})
}

func (m *mishaps) goAway() {
	n := slices.Concat(m.members, []*node{m.hub})[m.dice.IntN(len(m.members)+1)]
	m.note("%s is away", n.name)
	m.remember(n)
	n.cutPower()
}

func (m *mishaps) backUpOrRestore() {
	n := slices.Concat(m.members, []*node{m.hub})[m.dice.IntN(len(m.members)+1)]
	if m.backups[n] == nil || m.dice.IntN(3) == 0 {
		m.note("%s is backed up", n.name)
		m.backups[n] = m.snapshot(n)
		return
	}
	recognised := m.dice.IntN(3) > 0
	m.note("%s is restored, recognised %v", n.name, recognised)
	m.remember(m.switchOn(n))
	m.putBack(n, m.backups[n], recognised)
}

// spoilReplica has it drop boxes as a full one does, or call some deleted as a liar does.
func (m *mishaps) spoilReplica() {
	boxes, now := store.Boxes{DB: m.hub.db, MaxBytes: 1 << 30}, m.hub.now()
	if m.dice.IntN(2) == 0 {
		m.note("the replica drops its older boxes")
		m.dropBoxes(now.Add(-time.Duration(m.dice.Int64N(int64(5 * m.pause)))))
		return
	}
	m.note("the replica lies")
	for _, box := range boxes.ListBoxes(pigeonhole.BoxID{}, pigeonhole.BoxID{0x30}, 100) {
		boxes.PutBox(replica.Held{Box: pigeonhole.Box{ID: box.ID}, StoredAt: now})
	}
	m.check(m.hub.db.Commit())
	// A liar that is the only way to a member can withhold for as long as it lies.
	m.after(5*m.pause, func() { m.dropBoxes(m.hub.now().Add(time.Second)) })
}

func (m *mishaps) dropBoxes(before time.Time) {
	for (store.Boxes{DB: m.hub.db}).SweepBoxes(1<<40, before, before) {
	}
	m.check(m.hub.db.Commit())
}

// partition hides two radios from each other.
func (m *mishaps) partition() {
	if a, b := m.anyMember(), m.anyMember(); a != b && a.antenna() != nil {
		m.note("%s and %s are out of range", a.name, b.name)
		m.setHears(a, b, false)
	}
}

// mend brings everyone back, and in range. The first two members stay hidden from each other.
func (m *mishaps) mend() {
	m.switchOn(m.hub)
	for i, a := range m.members {
		m.switchOn(a)
		for _, b := range m.members[:i] {
			if a.antenna() != nil {
				m.setHears(a, b, i != 1 || len(m.members) < 3)
			}
		}
	}
}

// checkMarks holds every "read" to what its reader has really held.
func (m *mishaps) checkMarks() {
	running := slices.DeleteFunc(slices.Clone(m.members), func(n *node) bool { return n.engine == nil })
	for _, n := range running {
		m.remember(n)
	}
	for _, n := range running {
		for text, lines := range m.held(n) {
			for _, reader := range m.members {
				if slices.Contains(lines[0].ReadBy, reader.name) && !m.had[reader][text] {
					m.t.Errorf("%s sees %.20q as read by %s, who never had it", n.name, text, reader.name)
				}
			}
		}
	}
}

// checkEnd wants each message once with each of its readers, if a node that could pass it on still holds it.
func (m *mishaps) checkEnd() {
	held := map[*node]map[string][]api.Message{}
	for _, n := range m.members {
		held[n] = m.held(n)
	}
	for _, w := range m.written {
		holds := func(n *node) bool { return len(held[n][w.text]) > 0 }
		due := holds(w.author) || m.direct && slices.ContainsFunc(m.members, holds)
		for _, n := range m.members {
			switch lines := held[n][w.text]; {
			case len(lines) > 1, len(lines) == 0 && due && slices.Contains(w.readers, n):
				m.t.Errorf("%s has %.20q %d times", n.name, w.text, len(lines))
			case len(lines) == 1 && w.file != nil:
				if got := call(m.world, n, api.OpenFile, api.MessageID{ID: lines[0].ID}); !bytes.Equal(got.Data, w.file) {
					m.t.Errorf("%s has %q with other contents", n.name, w.text)
				}
			}
		}
	}
}

func TestNothingIsLostOrFalselyMarkedWhateverHappens(t *testing.T) {
	for _, s := range mishapSettings {
		t.Run(s.name, func(t *testing.T) {
			if testing.Short() {
				t.Skip()
			}
			eachSeed(t, 2, func(t *testing.T, seed uint64) { liveThroughMishaps(newMishaps(t, s, seed)) })
		})
	}
}

// Each of these seeds has a restored node meet something rare.
func TestRareMishapsLoseNothing(t *testing.T) {
	skipIfShort(t)
	for name, c := range map[string]struct {
		setting int
		seed    uint64
	}{
		"its box is called deleted":    {0, 17},
		"its roster has a gap":         {1, 35},
		"its old acks pass a hole":     {2, 17},
		"an author seems to be stock":  {2, 30},
		"its first ack is displaced":   {3, 69},
		"it reads back a stand-in box": {3, 62},
	} {
		t.Run(name, func(t *testing.T) { liveThroughMishaps(newMishaps(t, mishapSettings[c.setting], c.seed)) })
	}
}

// newMishaps begins with a hub and two members.
func newMishaps(t *testing.T, s setting, seed uint64) *mishaps {
	m := &mishaps{
		world: newWorld(t, seed, 0.1), setting: s, dice: rand.New(rand.NewPCG(seed, 9)),
		backups: map[*node]*store.DB{}, had: map[*node]map[string]bool{},
	}
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("%s\n%s", strings.Join(m.story, "\n"), m.describe())
		}
	})
	m.hub = m.node("hub", s.hub)
	m.members = m.group(s.member, "member0", "member1")
	for _, n := range m.members {
		m.had[n] = map[string]bool{}
	}
	return m
}

func liveThroughMishaps(m *mishaps) {
	events := []func(){
		m.write, m.write, m.write, m.write, m.goAway, m.backUpOrRestore, m.backUpOrRestore, m.backUpOrRestore,
		m.spoilReplica, m.partition, m.mend,
	}
	for i := range 45 {
		if i == 5 || i == 25 {
			m.join()
		}
		events[m.dice.IntN(len(events))]()
		m.run(time.Duration(m.dice.Int64N(int64(m.pause))) >> m.dice.IntN(6))
		m.checkMarks()
	}
	m.mend()
	m.run(m.heals)
	// A line from each shows the others how far it has come.
	for _, n := range m.members {
		m.check(n.say("ridge", "last from "+n.name))
		m.written = append(m.written, written{"last from " + n.name, nil, n, m.members})
	}
	m.run(m.heals)
	m.checkMarks()
	m.checkEnd()
}
