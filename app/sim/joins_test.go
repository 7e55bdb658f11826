package sim

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"roost/app/api"
	"roost/proto/pigeonhole"
	"roost/proto/reticulum"
)

// newestJoin is the open join of a node, or else the last that ended.
func (w world) newestJoin(n *node) api.Join { return call(w, n, api.Joins, api.None{})[0] }

// inviteUpTo begins a join, and returns once the member has done so many steps of it.
func (w world) inviteUpTo(step int, member, newcomer *node) {
	w.t.Helper()
	w.check(member.invite("ridge", newcomer))
	w.await(time.Hour, "the join gets so far", func() bool { return w.newestJoin(member).Step >= step })
}

func TestTwoMembersAnswerOneVoucher(t *testing.T) {
	skipIfShort(t)
	w := newWorld(t, 1, 0)
	w.node("hub", hubReplica)
	members := w.group(toHub, "ada", "bo")
	cy := w.node("cy", toHub)
	voucher := api.Voucher{Group: "ridge", Voucher: call(w, cy, api.JoinGroup, api.Name{Name: "ridge"}).Voucher}
	for _, n := range members {
		call(w, n, api.AddMember, voucher)
	}
	w.run(time.Minute)
	if both := members[0].notices() + members[1].notices(); strings.Count(both, "someone else has answered") != 1 {
		t.Errorf("exactly one should be told that it came second:\n%s", both)
	}
	w.everyoneHears("from", members[0], members[1], cy)
	if a, b := members[0].members("ridge"), members[1].members("ridge"); a != 3 || b != 3 {
		t.Errorf("they count %d and %d members", a, b)
	}
}

func TestTwoMembersAnswerOneVoucherAcrossAPartition(t *testing.T) {
	skipIfShort(t)
	w := newWorld(t, 1, 0)
	north := w.node("north", hubReplica)
	south := w.node("south", keys{"replica": "true", "listen": "south:4242", "connect": "hub:4242"})
	ada, bo, cy := w.node("ada", toHub), w.node("bo", keys{"connect": "south:4242"}), w.node("cy", toHub)
	w.check(w.found("ridge", ada, bo))
	voucher := api.Voucher{Group: "ridge", Voucher: call(w, cy, api.JoinGroup, api.Name{Name: "ridge"}).Voucher}
	w.run(time.Minute)
	w.setReaches(north, south, false)
	call(w, ada, api.AddMember, voucher)
	call(w, bo, api.AddMember, voucher)
	w.run(10 * time.Minute)
	w.setReaches(north, south, true)
	w.run(15 * time.Minute)
	w.everyoneHears("from", cy, ada, bo)
}

func TestAVoucherUsedTwice(t *testing.T) {
	skipIfShort(t)
	w := newWorld(t, 1, 0)
	w.node("hub", hubReplica)
	members := w.group(toHub, "ada", "bo", "cy")
	used := api.Voucher{Group: "ridge", Voucher: call(w, members[2], api.Joins, api.None{})[0].Voucher}
	if join := call(w, members[0], api.AddMember, used); join.State != "done" {
		t.Errorf("adding it again gives %+v", join)
	}
	call(w, members[1], api.AddMember, used)
	w.run(time.Minute)
	if notices := members[1].notices(); !strings.Contains(notices, "cy has already been added") {
		t.Errorf("bo was told:\n%s", notices)
	}
	w.everyoneHears("from", members...)
}

func TestAWithdrawnVoucherLetsNobodyIn(t *testing.T) {
	w := newWorld(t, 1, 0)
	w.node("hub", hubReplica)
	ada, bo := w.group(toHub, "ada")[0], w.node("bo", toHub)
	voucher := call(w, bo, api.JoinGroup, api.Name{Name: "ridge"}).Voucher
	w.run(time.Minute)
	call(w, bo, api.Withdraw, api.Voucher{Group: "ridge"})
	w.run(time.Minute)
	call(w, ada, api.AddMember, api.Voucher{Group: "ridge", Voucher: voucher})
	w.run(time.Minute)
	if ada.members("ridge") != 1 || !strings.Contains(ada.notices(), "withdrew") || len(call(w, bo, api.Groups, api.None{})) != 0 {
		t.Errorf("%s\n%s", ada.notices(), w.describe())
	}
}

func TestANewcomerWhoGoesOffMidJoinSilencesNobody(t *testing.T) {
	for name, set := range map[string]keys{"radio": quietRadio(7, 10), "wire": toHub} {
		for _, step := range []int{1, 4} {
			t.Run(fmt.Sprint(name, step), func(t *testing.T) {
				w := newWorld(t, 1, 0)
				w.node("hub", keys{"listen": "hub:4242", "transport": "true"})
				members := w.group(set, "ada", "bo")
				ada, bo, cy := members[0], members[1], w.node("cy", set)
				w.inviteUpTo(step, ada, cy)
				cy.cutPower()
				w.check(ada.say("ridge", "still here"))
				w.hears(3*time.Minute, "still here", bo)
				w.run(12 * time.Hour)
				w.restart(ada)
				w.run(12 * time.Hour)
				w.check(cy.start())
				w.hears(10*time.Minute, "still here", cy)
				w.everyoneHears("from", ada, bo, cy)
			})
		}
	}
}

func TestAnAnswerStopsWaitingForANewcomerWhoNeverReturns(t *testing.T) {
	skipIfShort(t)
	for name, end := range map[string]func(world, *node){
		"never took": func(w world, _ *node) { w.run(5 * week) },
		"removed":    func(w world, ada *node) { w.remove(ada, "cy") },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, 1, 0)
			ada, cy := w.group(quietRadio(7, 10), "ada")[0], w.node("cy", quietRadio(7, 10))
			w.inviteUpTo(1, ada, cy)
			cy.cutPower()
			w.run(time.Hour)
			end(w, ada)
			w.run(time.Minute)
			if join := w.newestJoin(ada); join.State != "failed" || !strings.Contains(join.Note, name) {
				t.Errorf("the join is %+v", join)
			}
		})
	}
}

func TestNeighboursJoinThoughTheirReplicaIsSilent(t *testing.T) {
	w := newWorld(t, 1, 0)
	ada := w.group(keys{"listen": "hub:4242"}, "ada")[0]
	w.stranger(ada, false).serve(func([]byte, pigeonhole.BoxID) [][]byte { return nil })
	bo := w.node("bo", toHub)
	w.check(ada.invite("ridge", bo))
	w.await(time.Minute, "bo is in", func() bool { return bo.members("ridge") == 2 })
	w.everyoneHears("from", ada, bo)
}

// answerAll poses as a replica that has one answer to every query.
func (s *stranger) answerAll(code pigeonhole.Code) {
	s.serve(nil)
	s.onEvent = func(event reticulum.Event) {
		if e, ok := event.(reticulum.ChannelReceived); ok && e.Data[2]+1 == e.Data[3] {
			reply := slices.Concat(e.Data[:2], []byte{0, 1, byte(code)})
			s.check(s.SendChannel(s.now, e.Link, queryType, reply, reticulum.Options{}))
		}
	}
}

func TestALyingReplicaStopsNoJoinBetweenNeighbours(t *testing.T) {
	for _, c := range []struct {
		duped string
		code  pigeonhole.Code
		shown string
	}{
		{"member", pigeonhole.Tombstone, "withdrew"},
		{"member", pigeonhole.InvalidPayload, ""},
		{"newcomer", pigeonhole.Tombstone, "calls the answer deleted"},
		{"newcomer", pigeonhole.InvalidPayload, "does not take"},
	} {
		t.Run(fmt.Sprint(c.duped, int(c.code)), func(t *testing.T) {
			w := newWorld(t, 1, 0)
			duped := w.node(c.duped, keys{"listen": "hub:4242"})
			w.stranger(duped, false).answerAll(c.code)
			other := w.node("other", keys{"listen": "elsewhere:4242"})
			member, newcomer := duped, other
			if c.duped == "newcomer" {
				member, newcomer = other, duped
			}
			w.check(w.found("ridge", member))
			w.check(member.invite("ridge", newcomer))
			w.run(10 * time.Minute)
			if join := w.newestJoin(duped); join.State != "open" || !strings.Contains(join.Note, c.shown) {
				t.Fatalf("after the lie the join is %+v", join)
			}
			w.check(other.configure(toHub))
			w.await(time.Minute, "the newcomer is in", func() bool { return newcomer.members("ridge") == 2 })
			w.everyoneHears("from", member, newcomer)
		})
	}
}

func TestAVoucherWithdrawnAtTheLastMomentLetsNobodyIn(t *testing.T) {
	w := newWorld(t, 1, 0)
	w.node("hub", hubReplica)
	members := w.group(toHub, "ada", "bo")
	ada, cy := members[0], w.node("cy", toHub)
	w.run(time.Minute)
	w.inviteUpTo(1, ada, cy)
	call(w, cy, api.Withdraw, api.Voucher{Group: "ridge", Confirmed: true})
	w.check(ada.say("ridge", "still here"))
	w.hears(time.Minute, "still here", members[1])
	if ada.members("ridge") != 2 || !strings.Contains(ada.notices(), "withdrawn") {
		t.Errorf("%s\n%s", ada.notices(), w.describe())
	}
}

// talkToNobody has a member write more than may be out with no word from anyone.
func (w world) talkToNobody(n *node) (texts []string) {
	for i := range 40 {
		texts = append(texts, fmt.Sprint("unheard ", i))
		w.check(n.say("ridge", texts[i]))
		w.run(time.Minute)
	}
	return texts
}

func TestAMemberAddsSomeoneWhileAllOthersAreAway(t *testing.T) {
	for name, set := range map[string]keys{"radio": quietRadio(9, 10), "wire": toHub} {
		for _, removed := range []bool{false, true} {
			t.Run(fmt.Sprint(name, ", removed ", removed), func(t *testing.T) {
				w := newWorld(t, 1, 0.1)
				w.node("hub", keys{"listen": "hub:4242", "transport": "true"})
				members := w.group(set, "ada", "bo")
				ada, bo := members[0], members[1]
				w.everyoneHears("hello from", ada, bo)
				bo.cutPower()
				unheard := w.talkToNobody(ada)
				if removed {
					w.remove(ada, "bo")
					w.await(5*time.Minute, "the last line leaves", func() bool { return ada.line(unheard[39]).State != api.Queued })
				}
				cy := w.node("cy", set)
				w.check(ada.invite("ridge", cy))
				w.await(10*time.Minute, "cy is in", func() bool { return cy.members("ridge") > 1 })
				w.hasOnce(5*time.Minute, cy, w.sayMany(ada, "for cy", 20)...)
				if texts := strings.Join(cy.texts("ridge"), " "); strings.Contains(texts, "unheard") {
					t.Errorf("cy reads what came before the voucher: %s", texts)
				}
				if !removed {
					w.restart(ada)
					w.check(bo.start())
					w.hasOnce(30*time.Minute, bo, unheard...)
					w.everyoneHears("from", ada, bo, cy)
					w.await(time.Hour, "the first line is read", func() bool { return ada.line(unheard[0]).State == api.Read })
				}
			})
		}
	}
}
