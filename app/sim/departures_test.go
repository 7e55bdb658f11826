package sim

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"roost/app/api"
)

// onRadioAndAtHub runs a story among radio neighbours with no replica, and at a replica over TCP.
func onRadioAndAtHub(t *testing.T, story func(w world, member keys)) {
	t.Run("radio", func(t *testing.T) { story(newWorld(t, 1, 0), quietRadio(7, 10)) })
	t.Run("hub", func(t *testing.T) {
		w := newWorld(t, 1, 0)
		w.node("hub", hubReplica)
		story(w, toHub)
	})
}

func (w world) leave(n *node) { call(w, n, api.LeaveGroup, api.Name{Name: "ridge", Confirmed: true}) }

func (w world) sendFile(n *node, size int) api.Message {
	file := &api.FileData{Name: "map.bin", Data: noise(size)}
	return call(w, n, api.Send, api.Outgoing{Target: "ridge", File: file, Confirmed: true})
}

// firstIn is the topmost message of "ridge" in a state, or the zero one.
func (n *node) firstIn(state string) api.Message {
	lines := n.history("ridge", 0)
	if i := slices.IndexFunc(lines, func(m api.Message) bool { return m.State == state }); i >= 0 {
		return lines[i]
	}
	return api.Message{}
}

// sayApart writes lines that each get a box.
func (w world) sayApart(n *node, word string, count int) (texts []string) {
	for i := range count {
		texts = append(texts, fmt.Sprint(word, " ", i))
		w.check(n.say("ridge", texts[i]))
		w.run(10 * time.Second)
	}
	return texts
}

func TestAMemberWhoLeftAFileOnOfferIsNotWaitedFor(t *testing.T) {
	w := newWorld(t, 1, 0)
	members := w.group(quietRadio(7, 10), "ada", "bo")
	ada, bo := members[0], members[1]
	w.sendFile(bo, 5000)
	w.await(time.Minute, "the file is offered", func() bool { return ada.firstIn(api.Offered).ID != 0 })
	w.leave(bo)
	w.await(time.Minute, "ada is told", func() bool { return strings.Contains(ada.notices(), "bo left") })
	last := w.talkToNobody(ada)[39]
	if m := ada.line(last); m.State != api.Sent || ada.faultText(w) != "" {
		t.Errorf("the last line is %s (%s), and the faults are %q", m.State, m.Note, ada.faultText(w))
	}
}

func TestLeavingOutOfReachTellsTheOthersAllButTheUnsentLines(t *testing.T) {
	onRadioAndAtHub(t, func(w world, member keys) {
		members := w.group(member, "ada", "bo", "cy")
		ada, bo := members[0], members[1]
		w.everyoneHears("hello from", members...)
		others := slices.DeleteFunc(slices.Clone(w.nodes), func(n *node) bool { return n == ada })
		for _, n := range others {
			n.cutPower()
		}
		w.sayApart(ada, "unsent", 20)
		w.remove(ada, "cy")
		w.leave(ada)
		w.restart(ada)
		w.run(time.Hour)
		for _, n := range others {
			w.check(n.start())
		}
		w.await(time.Hour, "bo is told", func() bool { return strings.Contains(bo.notices(), "ada left") })
		w.run(10 * time.Minute)
		texts := strings.Join(bo.texts("ridge"), " ")
		if !strings.Contains(bo.notices(), "ada removed cy") || bo.gaps() > 0 || strings.Contains(texts, "unsent") {
			w.t.Errorf("bo has %d gaps and %q, and was told:\n%s", bo.gaps(), texts, bo.notices())
		}
	})
}

func TestAMemberWhoWasAwayReadsWhatTheRemoverHadRead(t *testing.T) {
	onRadioAndAtHub(t, func(w world, member keys) {
		members := w.group(member, "ada", "bo", "cy", "eve")
		ada, bo, cy := members[0], members[1], members[2]
		w.everyoneHears("hello from", members...)
		cy.cutPower()
		texts := w.sayApart(bo, "before", 30)
		w.remove(bo, "eve") // cy must follow this move too
		dee := w.node("dee", member)
		w.check(bo.invite("ridge", dee))
		w.await(10*time.Minute, "dee is in", func() bool { return dee.members("ridge") == 4 && ada.members("ridge") == 4 })
		w.run(time.Minute)

		// bo writes on, and has not heard of the removal.
		bo.cutPower()
		w.remove(ada, "bo")
		w.run(time.Minute)
		ada.cutPower()
		dee.cutPower()
		w.check(errors.Join(bo.start(), bo.say("ridge", "too late")))
		w.run(time.Minute)
		bo.cutPower()

		w.check(errors.Join(ada.start(), dee.start(), cy.start()))
		w.await(time.Hour, "cy is told", func() bool { return strings.Contains(cy.notices(), "ada removed bo") })
		w.restart(cy)
		w.hasOnce(time.Hour, cy, texts...)
		w.everyoneHears("from", ada, cy, dee)
		if cy.line("too late").ID != 0 || cy.gaps() > 0 {
			w.t.Errorf("cy has %d gaps and %q", cy.gaps(), cy.texts("ridge"))
		}
	})
}

// Here the box with the remover's last ack reaches cy out of turn.
func TestARemovedMembersNewcomerIsMetInALargeGroupThroughLoss(t *testing.T) {
	skipIfShort(t)
	w, radio := newWorld(t, 2, 0.15), quietRadio(7, 10)
	members := w.group(radio, "ada", "bo", "cy", "eve", "f", "g", "h", "i", "j", "k")
	ada, bo, cy := members[0], members[1], members[2]
	for _, n := range members {
		w.check(n.say("ridge", "hi "+n.name))
	}
	w.run(3 * time.Hour)
	cy.cutPower()
	w.sayApart(bo, "b", 20)
	w.check(bo.say("ridge", strings.Repeat("long ", 150)+"x"))
	w.check(bo.invite("ridge", w.node("dee", radio)))
	w.run(3 * time.Hour)
	w.remove(ada, "bo")
	w.run(time.Hour)
	w.check(cy.start())
	w.await(time.Hour, "cy meets dee", func() bool { return strings.Contains(cy.notices(), "bo added dee") })
}

func TestARemovedMemberWaitsForNothing(t *testing.T) {
	w := newWorld(t, 1, 0)
	members := w.group(quietRadio(7, 10), "ada", "bo")
	ada, bo := members[0], members[1]
	w.sendFile(ada, 5000)
	w.check(bo.invite("ridge", w.node("out of reach", toHub)))
	w.run(time.Minute)
	w.remove(ada, "bo")
	w.run(time.Hour)
	if join := w.newestJoin(bo); join.State != "failed" || bo.faultText(w) != "" {
		t.Errorf("the join is %s, and the faults are %q", join.State, bo.faultText(w))
	}
	if bo.firstIn(api.Offered).ID != 0 {
		t.Error("bo is offered a file that will never be fetched")
	}
}

func TestNewcomersWhoNeverCameDoNotKeepEachOtherIn(t *testing.T) {
	w, radio := newWorld(t, 1, 0), quietRadio(7, 10)
	ada := w.group(radio, "ada")[0]
	for _, name := range []string{"cy", "dee"} {
		newcomer := w.node(name, radio)
		w.check(ada.invite("ridge", newcomer))
		w.await(time.Hour, "the request comes", func() bool {
			return slices.ContainsFunc(call(w, ada, api.Joins, api.None{}), func(j api.Join) bool { return j.Who == name })
		})
		newcomer.cutPower()
		w.run(time.Hour)
	}
	w.remove(ada, "cy")
	w.run(time.Hour)
	dee := w.nodes[2]
	w.check(dee.start())
	w.everyoneHears("from", ada, dee)
}
