// Package sim runs whole meshes of real nodes on a virtual clock: the engine
// that ships, with its database in memory, on a model of the LoRa channel and
// of TCP. It is behind `roost demo` and `roost plan`, and most tests of groups.
package sim

import (
	"container/heap"
	"errors"
	"math/rand/v2"
	"time"

	"roost/proto/group"
	"roost/radio/air"
)

// mesh is a simulated world. It belongs to one goroutine and replays from its seed.
type mesh struct {
	now      time.Time
	dice     *rand.Rand
	nodes    []*node
	agenda   agenda
	planned  uint64
	exchange group.Exchange
	// offload runs a node's slow work and then has the mesh call done.
	offload func(work, done func())

	air       *air.Air
	radios    []*antenna // by the air's numbers
	listeners map[string]*wirePort
	wires     []*wirePort // the dialling ends
	wireLoss  float64
}

// firstDay is when simulations begin: a Wednesday, so that a short one crosses no epoch.
var firstDay = time.Date(2026, time.June, 3, 8, 0, 0, 0, time.UTC)

// exchangeTime is about what CTIDH takes for a seal.
const exchangeTime = 1200 * time.Millisecond

// newMesh makes an empty world in which a radio misses each frame with probability loss.
func newMesh(seed uint64, loss float64) *mesh {
	m := &mesh{
		now: firstDay, dice: rand.New(rand.NewPCG(seed, 1)), exchange: quickExchange{},
		air: air.New(seed, loss), listeners: map[string]*wirePort{},
	}
	m.offload = func(work, done func()) {
		work()
		m.after(exchangeTime, done)
	}
	return m
}

// after plans something to happen later.
func (m *mesh) after(d time.Duration, do func()) {
	m.planned++
	heap.Push(&m.agenda, appointment{m.now.Add(d), m.planned, do})
}

// next returns when the next thing happens, and the thing. It is nil if nothing ever will.
func (m *mesh) next() (at time.Time, do func()) {
	consider := func(t time.Time, then func()) {
		if !t.IsZero() && (do == nil || t.Before(at)) {
			at, do = t, then
		}
	}
	consider(m.air.Wake(), m.advanceAir)
	if len(m.agenda) > 0 {
		consider(m.agenda[0].at, func() { heap.Pop(&m.agenda).(appointment).do() })
	}
	var first *node
	for _, n := range m.nodes {
		if n.engine != nil && (first == nil || n.wake.Before(first.wake)) {
			first = n
		}
	}
	if first != nil {
		consider(first.wake, first.settle)
	}
	return at, do
}

// run lets some time pass.
func (m *mesh) run(d time.Duration) {
	end := m.now.Add(d)
	for at, do := m.next(); do != nil && !at.After(end); at, do = m.next() {
		if at.After(m.now) {
			m.now = at
		}
		do()
	}
	m.now = end
}

// until runs until something holds or the limit has passed, and reports whether it holds.
func (m *mesh) until(limit time.Duration, holds func() bool) bool {
	for start := m.now; !holds(); {
		passed := m.now.Sub(start)
		if passed >= limit {
			return false
		}
		m.run(min(max(passed/20, 100*time.Millisecond), limit-passed))
	}
	return true
}

// close frees the nodes' databases.
func (m *mesh) close() (err error) {
	for _, n := range m.nodes {
		n.engine, err = nil, errors.Join(err, n.db.Close())
	}
	return err
}

type appointment struct {
	at    time.Time
	order uint64
	do    func()
}

// agenda is a heap of appointments.
type agenda []appointment

func (a agenda) Len() int      { return len(a) }
func (a agenda) Swap(i, j int) { a[i], a[j] = a[j], a[i] }
func (a *agenda) Push(x any)   { *a = append(*a, x.(appointment)) }

func (a agenda) Less(i, j int) bool {
	return a[i].at.Before(a[j].at) || a[i].at.Equal(a[j].at) && a[i].order < a[j].order
}

func (a *agenda) Pop() any {
	last := (*a)[len(*a)-1]
	(*a)[len(*a)-1] = appointment{}
	*a = (*a)[:len(*a)-1]
	return last
}
