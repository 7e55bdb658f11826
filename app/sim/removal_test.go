package sim

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"roost/app/api"
)

func TestTwoMembersWhoRemoveEachOtherLeaveOneGroup(t *testing.T) {
	w := newWorld(t, 1, 0)
	hub := w.node("hub", hubReplica)
	members := w.group(toHub, "ada", "bo", "cy", "dee")
	ada, bo, cy, dee := members[0], members[1], members[2], members[3]
	w.run(time.Minute)
	// cy hears ada's word first, and dee hears bo's.
	w.setReaches(bo, hub, false)
	w.setReaches(dee, hub, false)
	w.remove(ada, "bo")
	w.remove(bo, "ada")
	w.run(time.Minute)
	w.setReaches(bo, hub, true)
	w.setReaches(dee, hub, true)
	w.run(5 * time.Minute)
	w.everyoneHears("secret from", cy, dee)
	if cy.members("ridge") != dee.members("ridge") {
		t.Errorf("cy counts %d members, and dee %d", cy.members("ridge"), dee.members("ridge"))
	}
	if got := fmt.Sprint(bo.texts("ridge")) + w.eavesdrop(bo, hub); strings.Contains(got, "secret") {
		t.Errorf("bo can read %q", got)
	}
}

// A restored node may write over the box that moved its stream, or move it where its readers hold another box.
func TestARemovalThatForksHeals(t *testing.T) {
	skipIfShort(t)
	type story struct {
		setting, removal string
		recognised       bool
		before, after    int // how many lines ada writes on either side of the restore
	}
	for _, s := range []story{
		{"hosting", "lost", false, 1, 5}, {"hosting", "later", true, 4, 2}, {"hosting", "both", true, 4, 2},
		{"at a hub", "lost", false, 1, 5}, {"at a hub", "later", false, 3, 1}, {"at a hub", "both", false, 1, 5},
		{"on a radio", "lost", false, 1, 5}, {"on a radio", "later", true, 4, 2}, {"on a radio", "both", false, 3, 1},
		// Nobody can hand ada a box of the branch.
		{"hosting, compatible", "lost", false, 4, 2}, {"hosting, compatible", "two lost", false, 1, 5},
		{"hosting compatible members", "lost", false, 1, 5}, {"hosting", "two lost", false, 4, 2},
	} {
		t.Run(fmt.Sprint(s), func(t *testing.T) {
			w, limit := newWorld(t, 1, 0), 5*time.Minute
			first, rest := toHub, toHub
			switch s.setting {
			case "hosting":
				first = hubReplica
			case "hosting, compatible":
				first, rest = hubReplica.with(stockOnly), toHub.with(stockOnly)
			case "hosting compatible members":
				first, rest = hubReplica, toHub.with(stockOnly)
			case "at a hub":
				w.node("hub", hubReplica)
			default:
				first, rest, limit = quietRadio(7, 10), quietRadio(7, 10), 3*time.Hour
			}
			ada, bo, cy, dee := w.node("ada", first), w.node("bo", rest), w.node("cy", rest), w.node("dee", rest)
			members := []*node{ada, bo, cy, dee}
			if s.removal == "two lost" {
				members = append(members, w.node("eve", rest))
			}
			w.check(w.found("ridge", members...))
			w.everyoneHears("hello from", members...)
			w.run(time.Minute)
			backup := w.snapshot(ada)

			w.hasOnce(limit, bo, w.sayMany(ada, "first", 1)...)
			if s.removal != "later" {
				w.remove(ada, "cy")
			}
			w.hasOnce(limit, bo, w.sayMany(ada, "before", s.before)...)
			if s.removal == "two lost" {
				w.remove(ada, "eve")
				w.hasOnce(limit, bo, w.sayMany(ada, "between", 1)...)
			}
			w.run(time.Minute)
			w.check(errors.Join(bo.stop(), cy.stop(), dee.stop()))
			w.putBack(ada, backup, s.recognised)
			if s.removal == "later" || s.removal == "both" {
				w.remove(ada, "cy")
			}
			after := w.sayMany(ada, "after", s.after)
			w.run(20 * time.Minute)

			w.check(errors.Join(bo.start(), cy.start(), bo.say("ridge", "bo is back")))
			w.hears(limit, "bo is back", ada)
			w.hasOnce(limit, bo, after...)
			w.restart(ada)
			w.check(dee.start())
			w.hasOnce(limit, dee, after...)
			w.check(ada.say("ridge", "secret"))
			w.hears(limit, "secret", bo, dee)
			w.run(limit)
			if cy.line("secret").State == api.Received || ada.members("ridge") != 3 || bo.members("ridge") != 3 {
				t.Errorf("cy has %q; ada counts %d members, and bo %d",
					cy.texts("ridge"), ada.members("ridge"), bo.members("ridge"))
			}
		})
	}
}

// The host has lost the boxes that moved the others' streams, and they read another branch of its own.
func TestAHostOnARadioGoesBackPastARemovalWithStockTrafficAlone(t *testing.T) {
	skipIfShort(t)
	const limit = 14 * time.Hour
	w, radio := newWorld(t, 3, 0), quietRadio(7, 10).with(stockOnly)
	ada := w.node("ada", radio.with(keys{"replica": "true"}))
	bo, cy, dee := w.node("bo", radio), w.node("cy", radio), w.node("dee", radio)
	w.check(w.found("ridge", ada, bo, cy, dee))
	w.everyoneHears("hello from", ada, bo, cy, dee)
	w.run(time.Minute)
	backup := w.snapshot(ada)
	w.hasOnce(limit, bo, w.sayMany(ada, "first", 10)...)
	w.remove(ada, "cy")
	w.run(5 * time.Minute)
	w.hasOnce(limit, bo, w.sayMany(ada, "before", 3)...)
	w.run(time.Minute)
	w.check(errors.Join(bo.stop(), cy.stop(), dee.stop()))
	w.putBack(ada, backup, false)
	w.check(ada.say("ridge", "after"))
	w.run(20 * time.Minute)

	w.check(errors.Join(bo.start(), cy.start(), dee.start(), bo.say("ridge", "bo is back")))
	w.hears(limit, "bo is back", ada)
	w.hears(limit, "after", bo, dee)
	w.check(ada.say("ridge", "secret"))
	w.hears(limit, "secret", bo, dee)
	w.run(10 * time.Minute)
	if cy.line("secret").ID != 0 {
		t.Errorf("cy has %q", cy.texts("ridge"))
	}
}

// refused wants an operation to be refused in certain words.
func refused[A, R any](w world, n *node, op api.Op[A, R], args A, words string) {
	w.t.Helper()
	if _, err := op.Call(n, args); err == nil || !strings.Contains(err.Error(), words) {
		w.t.Errorf("%s %+v: got %v, want %q", op, args, err, words)
	}
}

func TestAHiddenMemberIsStillAMember(t *testing.T) {
	w := newWorld(t, 1, 0)
	w.node("hub", hubReplica)
	members := w.group(toHub, "ada", "bo", "cy")
	ada, bo, cy := members[0], members[1], members[2]
	w.run(time.Minute)
	call(w, ada, api.HideMember, api.Person{Group: "ridge", Member: "cy", Confirmed: true})
	if people := call(w, ada, api.Groups, api.None{})[0].People; len(people) != 3 || !people[2].Hidden {
		t.Errorf("ada lists %+v", people)
	}
	w.remove(ada, "@CY")
	w.await(time.Minute, "cy is out", func() bool { return strings.Contains(cy.notices(), "ada removed you") })

	call(w, ada, api.HideMember, api.Person{Group: "ridge", Member: "bo", Confirmed: true})
	call(w, ada, api.LeaveGroup, api.Name{Name: "ridge", Confirmed: true})
	w.await(time.Minute, "bo is told", func() bool { return strings.Contains(bo.notices(), "ada left") })
}

func TestARemovedMemberCannotSeemToRunTheGroup(t *testing.T) {
	w := newWorld(t, 1, 0)
	w.node("hub", hubReplica)
	members := w.group(toHub, "ada", "bo")
	ada, bo := members[0], members[1]
	refused(w, ada, api.RemoveMember, api.Person{Group: "ridge", Member: "ada"}, "group leave")
	w.remove(ada, "bo")
	w.run(time.Minute)
	voucher := call(w, w.node("cy", toHub), api.JoinGroup, api.Name{Name: "ridge"}).Voucher
	refused(w, bo, api.AddMember, api.Voucher{Group: "ridge", Voucher: voucher}, "have been removed")
	refused(w, bo, api.RemoveMember, api.Person{Group: "ridge", Member: "ada", Confirmed: true}, "have been removed")
	refused(w, bo, api.JoinGroup, api.Name{Name: "ridge"}, "leave it first")
}

func TestOnlyLinesCountAsUnacknowledged(t *testing.T) {
	w := newWorld(t, 1, 0)
	w.node("hub", hubReplica)
	members := w.group(toHub, "ada", "bo")
	ada, bo := members[0], members[1]
	w.everyoneHears("hello from", ada, bo)
	w.run(time.Minute)
	w.check(bo.stop())
	call(w, ada, api.React, api.Reacting{ID: ada.line("hello from bo").ID, Text: "👍"})
	for _, lines := range []int{0, 3} {
		w.sayMany(ada, "unread", lines)
		w.run(time.Minute)
		if got := call(w, ada, api.Groups, api.None{})[0].People[1].Unacked; got != lines {
			t.Errorf("bo lacks %d lines, and is said to lack %d", lines, got)
		}
	}
}
