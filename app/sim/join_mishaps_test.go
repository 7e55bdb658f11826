package sim

import (
	"slices"
	"testing"
	"time"

	"roost/app/api"
)

func TestAJoinEndsWellWhateverHappensDuringIt(t *testing.T) {
	skipIfShort(t)
	for _, s := range mishapSettings {
		t.Run(s.name, func(t *testing.T) {
			eachSeed(t, 3, func(t *testing.T, seed uint64) { joinThroughMishaps(newMishaps(t, s, seed)) })
		})
	}
}

func joinThroughMishaps(m *mishaps) {
	members, inductor := slices.Clone(m.members), m.anyMember()
	newcomer := m.node("newcomer", m.member)
	m.run(m.pause)
	m.check(inductor.invite("ridge", newcomer))
	m.members = append(m.members, newcomer)
	m.had[newcomer] = map[string]bool{}
	write := func() {
		if n := members[m.dice.IntN(len(members))]; n.engine != nil {
			m.note("%s writes", n.name)
			m.check(n.say("ridge", m.now.String()))
		}
	}
	spoil := func() {
		m.switchOn(m.hub)
		m.spoilReplica()
	}
	events := []func(){write, m.goAway, m.goAway, spoil, m.partition, m.mend}
	for range 8 {
		m.run(time.Duration(m.dice.Int64N(int64(10*m.pause))) >> m.dice.IntN(12))
		events[m.dice.IntN(len(events))]()
	}
	m.mend()
	isIn := func() bool {
		return !slices.ContainsFunc(m.members, func(n *node) bool { return n.members("ridge") != len(m.members) })
	}
	hasFailed := func() bool { return call(m.world, inductor, api.Joins, api.None{})[0].State == "failed" }
	m.await(m.heals, "the join ends", func() bool { return isIn() || hasFailed() })
	if !isIn() {
		m.note("the voucher is added again")
		m.run(5 * m.pause)
		m.check(inductor.invite("ridge", newcomer))
		m.await(m.heals, "the newcomer is in", isIn)
	}
	for _, n := range m.members {
		m.check(n.say("ridge", "last from "+n.name))
		m.hears(m.heals, "last from "+n.name, m.members...)
	}
}
