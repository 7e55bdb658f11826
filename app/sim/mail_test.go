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
)

// Settings for nodes that write LXMF through a relay over TCP.
var (
	mailHub   = keys{"listen": "hub:4242", "transport": "true"}
	toMailHub = keys{"connect": "hub:4242", "visible": "true"}
)

func mailRadio(duty float64) keys { return quietRadio(9, duty).with(keys{"visible": "true"}) }

// at is the target by which others write LXMF to a node.
func (w world) at(n *node) string { return "@" + call(w, n, api.GetMail, api.None{}).Address }

func (w world) mail(from, to *node, text string) api.Message {
	w.t.Helper()
	return call(w, from, api.Send, api.Outgoing{Target: w.at(to), Text: text, Confirmed: true})
}

func (w world) current(n *node, m api.Message) api.Message {
	return call(w, n, api.GetMessage, api.MessageID{ID: m.ID})
}

func (w world) becomes(limit time.Duration, n *node, m api.Message, state string) {
	w.t.Helper()
	if !w.until(limit, func() bool { return w.current(n, m).State == state }) {
		w.t.Fatalf("never %s: %+v\n%s", state, w.current(n, m), w.describe())
	}
}

// mailPair is ada and bo, who have heard each other.
func mailPair(t *testing.T, set keys, loss float64) (w world, ada, bo *node) {
	w = newWorld(t, 1, loss)
	if set["connect"] != "" {
		w.node("hub", mailHub)
	}
	ada, bo = w.node("ada", set), w.node("bo", set)
	w.run(time.Minute)
	return w, ada, bo
}

func onWireAndRadio(t *testing.T, test func(w world, ada, bo *node)) {
	t.Run("wire", func(t *testing.T) { test(mailPair(t, toMailHub, 0)) })
	t.Run("radio", func(t *testing.T) { test(mailPair(t, mailRadio(10), 0)) })
}

func noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data) // it never fails
	return data
}

func TestMailOfEverySizeArrivesWithRepliesAndReactions(t *testing.T) {
	onWireAndRadio(t, func(w world, ada, bo *node) {
		var texts []string
		for _, size := range []int{1, 287, 288, 319, 320, 2000} {
			texts = append(texts, strings.Repeat("x", size))
			w.becomes(10*time.Minute, ada, w.mail(ada, bo, texts[len(texts)-1]), api.Read)
		}
		w.reads(0, bo, "@ada", texts...)

		first, file := bo.history("@ada", 0)[0], &api.FileData{Name: "map.png", Data: noise(3000)}
		call(w, bo, api.React, api.Reacting{ID: first.ID, Text: "👍"})
		answer := api.Outgoing{Target: "@ada", Text: "here", File: file, ReplyTo: first.ID, Confirmed: true}
		reply := call(w, bo, api.Send, answer)
		w.becomes(10*time.Minute, bo, reply, api.Read)

		lines := ada.history("@bo", 0)
		got := lines[len(lines)-1]
		if len(lines) != len(texts)+1 || got.From != "bo" || got.ReplyTo == nil || *got.ReplyTo != lines[0].ID {
			t.Errorf("the reply came as %+v", got)
		}
		if want := []api.Reaction{{From: "bo", Text: "👍"}}; !slices.Equal(lines[0].Reactions, want) {
			t.Errorf("the reactions are %+v", lines[0].Reactions)
		}
		if saved := call(w, ada, api.OpenFile, api.MessageID{ID: got.ID}); !bytes.Equal(saved.Data, file.Data) {
			t.Errorf("%s differs", saved.Name)
		}

		call(w, bo, api.React, api.Reacting{ID: first.ID})
		titled := call(w, bo, api.Send, api.Outgoing{Target: "@ada", Title: " Re: pass\r\n", Text: "open"})
		w.becomes(10*time.Minute, bo, titled, api.Read)
		if got := ada.lastIn("@bo").Text; got != "Re: pass\nopen" || got != titled.Text {
			t.Errorf("%q came as %q", titled.Text, got)
		}
		if left := w.current(ada, lines[0]).Reactions; len(left) > 0 {
			t.Errorf("taking the reaction back left %+v", left)
		}
	})
}

func (n *node) airtimeSince(frames int) (total time.Duration) {
	for _, f := range n.antenna().frames[frames:] {
		total += f.airtime
	}
	return total
}

func TestMailCostsWhatTheComposerSays(t *testing.T) {
	w, ada, bo := mailPair(t, mailRadio(10), 0)
	w.becomes(time.Minute, ada, w.mail(ada, bo, "hello"), api.Read)
	for _, size := range []int{40, 287, 300, 1500} {
		w.run(10 * time.Minute)
		o := api.Outgoing{Target: "@bo", Text: fmt.Sprintf("%x", noise(size))[:size]}
		quote := call(w, ada, api.Estimate, o)
		sent, answered := len(ada.antenna().frames), len(bo.antenna().frames)
		w.becomes(10*time.Minute, ada, w.mail(ada, bo, o.Text), api.Read)
		spent := ada.airtimeSince(sent).Seconds()
		if quote.Fits != 287 || spent > quote.AirtimeS+0.01 || spent < 0.9*quote.AirtimeS {
			t.Errorf("%d bytes took %.2f s, and the quote was %+v", size, spent, quote)
		}
		if both := spent + bo.airtimeSince(answered).Seconds(); size == 40 && both > 1.765 {
			t.Errorf("40 bytes took %.3f s with the proof", both)
		}
	}
}

func TestMailWaitsThroughRestartsForItsRecipient(t *testing.T) {
	skipIfShort(t)
	onWireAndRadio(t, func(w world, ada, bo *node) {
		toBo := w.at(bo)
		bo.cutPower()
		var sent []api.Message
		for _, text := range []string{"one", "two", "three"} {
			sent = append(sent, call(w, ada, api.Send, api.Outgoing{Target: toBo, Text: text, Confirmed: true}))
			w.run(8 * time.Hour)
			w.restart(ada)
		}
		w.run(3 * time.Hour)
		if m := w.current(ada, sent[0]); m.State != api.Sent && m.State != api.Queued || m.Note == "" {
			t.Errorf("while bo is away it is %s (%s)", m.State, m.Note)
		}
		w.check(bo.start())
		w.run(time.Second)
		call(w, bo, api.Announce, api.None{})
		w.becomes(2*time.Minute, ada, sent[2], api.Read)
		w.reads(0, bo, w.at(ada), "one", "two", "three")
	})
}

func TestWaitingForSomebodyWhoIsAwayCostsLittle(t *testing.T) {
	w, ada, bo := mailPair(t, mailRadio(1), 0)
	w.becomes(time.Minute, ada, w.mail(ada, bo, "hello"), api.Read)
	bo.cutPower()
	m := call(w, ada, api.Send, api.Outgoing{Target: "@bo", Text: "are you there?"})
	w.run(24 * time.Hour)
	frames := len(ada.antenna().frames)
	w.run(48 * time.Hour)
	if hourly := ada.airtimeSince(frames) / 48; hourly > 400*time.Millisecond {
		t.Errorf("waiting costs %v an hour", hourly)
	}
	w.becomes(30*24*time.Hour, ada, m, api.Failed)

	w.check(bo.start())
	call(w, ada, api.Retry, api.MessageID{ID: m.ID})
	w.becomes(5*time.Minute, ada, m, api.Read)
	if got := bo.lastIn("@ada"); got.Identity != m.Identity {
		t.Errorf("it came as %+v", got)
	}
}

func TestMailWaitsForTheBudget(t *testing.T) {
	w, ada, bo := mailPair(t, mailRadio(1), 0)
	var texts []string
	var sent []api.Message
	for n := range 40 {
		texts = append(texts, fmt.Sprintf("%040d", n))
		sent = append(sent, w.mail(ada, bo, texts[n]))
	}
	w.run(20 * time.Minute)
	if !slices.ContainsFunc(ada.history("@bo", 0), func(m api.Message) bool { return m.State == api.Waiting }) {
		t.Errorf("nothing is shown as waiting for airtime")
	}
	w.becomes(3*time.Hour, ada, sent[39], api.Read)
	w.reads(0, bo, "@ada", texts...)
}

func TestMailIsProvenOnlyOnceItIsStored(t *testing.T) {
	skipIfShort(t)
	onWireAndRadio(t, func(w world, ada, bo *node) {
		w.becomes(time.Minute, ada, w.mail(ada, bo, "hello"), api.Read)
		for _, text := range []string{"short", strings.Repeat("long ", 200)} {
			m := w.mail(ada, bo, text)
			bo.fillDisk()
			w.run(3 * time.Minute)
			if state := w.current(ada, m).State; state == api.Read {
				t.Fatalf("%.10s is read, though bo could not store it", text)
			}
			bo.db.BeforeCommit = nil
			w.becomes(time.Hour, ada, m, api.Read)
		}
		if texts := bo.texts("@ada"); len(texts) != 3 {
			t.Errorf("bo has %.20q", texts)
		}
	})
}

func TestMailSurvivesLossAndPowerCuts(t *testing.T) {
	skipIfShort(t)
	for seed := range uint64(4) {
		w := newWorld(t, seed, 0.2)
		pair := []*node{w.node("ada", mailRadio(10)), w.node("bo", mailRadio(10))}
		var texts []string
		for n := range 24 {
			from := w.dice.IntN(2)
			texts = append(texts, fmt.Sprint(n, strings.Repeat(".", []int{5, 5, 300, 900}[w.dice.IntN(4)])))
			w.mail(pair[from], pair[1-from], texts[n])
			w.run(time.Duration(w.dice.IntN(20_000)) * time.Millisecond)
			if n%3 == 0 {
				w.restart(pair[w.dice.IntN(2)])
			}
		}
		w.run(48 * time.Hour)
		slices.Sort(texts)
		for i, n := range pair {
			if got := slices.Sorted(slices.Values(n.texts(w.at(pair[1-i])))); !slices.Equal(got, texts) {
				t.Errorf("seed %d: %s has %.4q", seed, n.name, got)
			}
			for _, m := range n.history(w.at(pair[1-i]), 0) {
				if m.Mine && m.State != api.Read {
					t.Errorf("seed %d: %.4q is %s (%s)", seed, m.Text, m.State, m.Note)
				}
			}
		}
	}
}

func TestMailAfterARestoreIsNeitherLostNorDoubled(t *testing.T) {
	skipIfShort(t)
	for _, recognised := range []bool{true, false} {
		onWireAndRadio(t, func(w world, ada, bo *node) {
			w.becomes(time.Minute, ada, w.mail(ada, bo, "hello"), api.Read)
			queued := w.mail(bo, ada, "queued in the backup")
			backup := w.snapshot(bo)
			// ada now hears a ratchet that the backup lacks.
			w.run(50 * time.Hour)
			w.putBack(bo, backup, recognised)
			w.becomes(10*time.Minute, ada, w.mail(ada, bo, "after"), api.Read)
			w.becomes(10*time.Minute, bo, queued, api.Read)
			w.reads(0, ada, "@bo", "hello", "queued in the backup", "after")
			w.reads(0, bo, "@ada", "hello", "queued in the backup", "after")
		})
	}
}

func TestStampsAreAskedOfStrangersAndTicketsSpareContacts(t *testing.T) {
	w, ada, bo := mailPair(t, mailRadio(10), 0)
	w.becomes(time.Minute, bo, w.mail(bo, w.node("cy", mailRadio(10)), "hello"), api.Read)
	plain := call(w, ada, api.Estimate, api.Outgoing{Target: "@bo"}).Fits

	// ada misses the announce of the cost. Her message gets no proof until she has asked for a new one.
	w.setHears(ada, bo, false)
	w.check(bo.configure(keys{"lxmf.stamp_cost": "8"}))
	w.run(time.Minute)
	w.setHears(ada, bo, true)
	w.becomes(10*time.Minute, ada, w.mail(ada, bo, "from a stranger"), api.Read)
	w.reads(0, bo, "@ada", "from a stranger")
	stamped := call(w, ada, api.Estimate, api.Outgoing{Target: "@bo"}).Fits

	w.becomes(time.Minute, bo, w.mail(bo, ada, "write back"), api.Read)
	ticketed := call(w, ada, api.Estimate, api.Outgoing{Target: "@bo"}).Fits
	w.becomes(time.Minute, ada, w.mail(ada, bo, "with a ticket"), api.Read)
	if plain != 287 || stamped != 254 || ticketed != 269 {
		t.Errorf("a packet holds %d bytes, %d with a stamp and %d with a ticket", plain, stamped, ticketed)
	}
}

func TestAQuietNodeAnnouncesOnlyOnceItsUserWrites(t *testing.T) {
	for visible, wantName := range map[string]string{"auto": "ada", "false": ""} {
		w := newWorld(t, 1, 0)
		ada, bo := w.node("ada", quietRadio(9, 10).with(keys{"visible": visible})), w.node("bo", mailRadio(10))
		w.run(48 * time.Hour)
		people := func() []api.Peer {
			return slices.DeleteFunc(call(w, bo, api.Peers, api.None{}), func(p api.Peer) bool { return p.Kind != "person" })
		}
		if heard := people(); len(heard) > 0 {
			t.Errorf("visible = %s: bo has heard %+v", visible, heard)
		}
		w.becomes(time.Minute, ada, w.mail(ada, bo, "hello"), api.Read)
		if heard := people(); len(heard) != 1 || heard[0].Name != wantName {
			t.Errorf("visible = %s: bo has heard %+v", visible, heard)
		}
		w.becomes(time.Minute, bo, w.mail(bo, ada, "hello yourself"), api.Read)
	}
}

func TestUnverifiedMailMovesToItsSenderWhenTheKeyComes(t *testing.T) {
	w := newWorld(t, 1, 0)
	ada, bo := w.node("ada", toMailHub), w.node("bo", keys{"listen": "hub:4242"})
	const isAnnounce = 0x01
	ada.tap = func(frame []byte) bool { return frame[0]&0x03 != isAnnounce }
	w.run(time.Minute)
	w.becomes(5*time.Second, ada, w.mail(ada, bo, "it is me"), api.Read)
	w.restart(bo)
	w.reads(2*time.Minute, bo, "@unverified", "it is me")
	if m := bo.lastIn("@unverified"); !m.Unverified || m.From != "unverified" || m.Key != "" {
		t.Errorf("it shows as %+v", m)
	}
	w.reads(0, bo, w.at(ada))

	w.restart(bo)
	w.run(time.Minute)
	ada.tap = nil
	call(w, ada, api.Announce, api.None{})
	w.reads(time.Minute, bo, "@ada", "it is me")
	if all := call(w, bo, api.Conversations, api.None{}); len(all) != 1 || all[0].Unread != 1 || all[0].Kind != "direct" {
		t.Errorf("the conversations are %+v", all)
	}
}

func TestLXMFPeopleGoByTheRulesOfNames(t *testing.T) {
	w, ada, bo := mailPair(t, toMailHub, 0)
	w.becomes(time.Minute, ada, w.mail(ada, bo, "hello"), api.Read)
	impostor, twin := w.node("bo", toMailHub), w.node("ada", toMailHub)
	w.run(time.Minute)

	w.becomes(time.Minute, impostor, w.mail(impostor, ada, "it is bo"), api.Read)
	if from := ada.lastIn(w.at(impostor)).From; !strings.HasPrefix(from, "bo~") {
		t.Errorf("the impostor is shown as %s", from)
	}
	call(w, ada, api.Send, api.Outgoing{Target: "@bo", Text: "for the first"})
	w.reads(time.Minute, bo, w.at(ada), "hello", "for the first")
	if _, err := api.Send.Call(bo, api.Outgoing{Target: "@ada", Text: "for whom?", Confirmed: true}); err == nil {
		t.Errorf("bo could write to a name that %s contests", w.at(twin))
	}

	call(w, ada, api.ChangePeer, api.PeerChange{Peer: w.at(impostor), Action: "block"})
	w.restart(ada)
	m := w.mail(impostor, ada, "again")
	w.run(time.Hour)
	if len(ada.texts(w.at(impostor))) != 1 || w.current(impostor, m).State == api.Read {
		t.Errorf("a blocked peer's message was taken")
	}
	call(w, ada, api.ChangePeer, api.PeerChange{Peer: "bo", Action: "verify", Confirmed: true})
	if detail := call(w, ada, api.Conversations, api.None{})[0].Detail; detail != "LXMF, verified" {
		t.Errorf("bo is %s", detail)
	}
}

// people lists the rows of Peers that can be written to.
func (w world) people(n *node) []api.Peer {
	return slices.DeleteFunc(call(w, n, api.Peers, api.None{}), func(p api.Peer) bool { return p.Target == "" })
}

// reaches sends to a name, and checks the sender's name and the length of its key on arrival.
func (w world) reaches(from *node, target string, to *node, as string, keyDigits int) {
	w.t.Helper()
	text := fmt.Sprint(target, len(to.history(as, 0)))
	sent := call(w, from, api.Send, api.Outgoing{Target: target, Text: text, Confirmed: true})
	w.becomes(time.Hour, from, sent, api.Read)
	if got := to.lastIn(as); got.Text != text || got.Target != as || len(got.Key) != keyDigits {
		w.t.Errorf("%s came as %+v", target, got)
	}
}

const sporeDigits, lxmfDigits = 16, 32

func TestARoostOnBothNetworksIsOnePerson(t *testing.T) {
	w, ada, bo := mailPair(t, onRadio(7, 10).with(keys{"visible": "true"}), 0)
	w.run(time.Hour)
	if all := w.people(ada); len(all) != 1 || all[0].Name != "bo" || "@"+all[0].Twin != w.at(bo) {
		t.Fatalf("ada knows of %+v", all)
	}
	w.reaches(ada, "@bo", bo, "@ada", sporeDigits)
	if _, err := api.Send.Call(ada, api.Outgoing{Target: "@bo/lxmf", Text: "no stranger"}); err != nil {
		t.Errorf("ada is asked about bo a second time: %v", err)
	}
	w.reaches(ada, "@bo/lxmf", bo, "@ada/lxmf", lxmfDigits)
	w.reaches(bo, "@ada", ada, "@bo", sporeDigits)

	call(w, bo, api.ReadPaper, call(w, ada, api.WritePaper, api.Outgoing{Target: "@bo", Text: "by hand"}))
	call(w, ada, api.Send, api.Outgoing{Target: "@bo", Title: "Pass", Text: "open"})
	if !w.until(time.Hour, func() bool { return bo.lastIn("@ada").Text == "Pass\nopen" }) {
		t.Errorf("a title on SPORE came as %+v", bo.lastIn("@ada"))
	}

	// Nobody else can pass for the second address.
	w.node("bo/lxmf", quietRadio(7, 10).with(keys{"visible": "true"}))
	w.run(time.Minute)
	w.reaches(ada, "@bo/lxmf", bo, "@ada/lxmf", lxmfDigits)
	other := func(p api.Peer) bool { return strings.HasPrefix(p.Name, "bo/lxmf~") }
	if all := w.people(ada); len(all) != 2 || !slices.ContainsFunc(all, other) {
		t.Errorf("ada knows of %+v", all)
	}

	call(w, ada, api.ChangePeer, api.PeerChange{Peer: "bo", Action: "petname", Petname: "Bob"})
	w.reaches(bo, "@ada/lxmf", ada, "@Bob/lxmf", lxmfDigits)
	call(w, ada, api.ChangePeer, api.PeerChange{Peer: "Bob", Action: "block"})
	refused := w.mail(bo, ada, "by the other way")
	w.run(10 * time.Minute)
	if w.current(bo, refused).State == api.Read {
		t.Error("somebody who is blocked on SPORE got through on LXMF")
	}
	call(w, ada, api.ChangePeer, api.PeerChange{Peer: "Bob", Action: "unblock"})
	w.becomes(12*time.Hour, bo, refused, api.Read)
}

func TestAConversationStaysOnLXMFWhenSporeIsHeardLater(t *testing.T) {
	w, ada, bo := mailPair(t, quietRadio(7, 10).with(keys{"visible": "true"}), 0)
	w.reaches(ada, "@bo", bo, "@ada", lxmfDigits)
	for _, n := range []*node{ada, bo} {
		w.check(n.configure(keys{"spore.radio": "raw"}))
	}
	w.run(time.Hour)
	w.restart(bo)
	w.run(time.Minute)
	for _, n := range []*node{ada, bo} {
		if all := w.people(n); len(all) != 1 || all[0].Twin == "" || strings.ContainsAny(all[0].Name, "~/") {
			t.Fatalf("%s knows of %+v", n.name, all)
		}
	}
	w.reaches(bo, "@ada", ada, "@bo", lxmfDigits)
	w.reaches(ada, "@bo/spore", bo, "@ada/spore", sporeDigits)
	w.reaches(ada, "@bo", bo, "@ada", lxmfDigits)

	w.check(bo.say("#public", "to all"))
	w.reads(time.Hour, ada, "#public", "to all")
	if from := ada.lastIn("#public").From; from != "bo" {
		t.Errorf("in a topic bo is called %s", from)
	}
}

func TestPaperIsReadOnceAndOnlyByItsRecipient(t *testing.T) {
	w, ada, bo := mailPair(t, toMailHub, 0)
	paper := call(w, ada, api.WritePaper, api.Outgoing{Target: "@bo", Text: strings.Repeat("p", 2015)})
	for range 2 {
		if in := call(w, bo, api.ReadPaper, paper); in.Target != "@ada" || len(bo.texts("@ada")) != 1 {
			t.Errorf("it went to %s", in.Target)
		}
	}
	_, wrongReader := api.ReadPaper.Call(ada, paper)
	_, cut := api.ReadPaper.Call(bo, api.Paper{Link: paper.Link[:len(paper.Link)-64]})
	_, long := api.WritePaper.Call(ada, api.Outgoing{Target: "@bo", Text: strings.Repeat("p", 2016)})
	for want, err := range map[string]error{"addressed to": wrongReader, "cut short": cut, "shorten": long} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestSomebodyHeardBeforeARestartNeedsNoNetworkForPaper(t *testing.T) {
	w, ada, bo := mailPair(t, mailRadio(10), 0)
	for _, n := range []*node{ada, bo} {
		call(w, n, api.Announce, api.None{})
		w.run(time.Hour)
	}
	w.setHears(ada, bo, false)
	w.restart(ada)
	w.restart(bo)
	paper := call(w, ada, api.WritePaper, api.Outgoing{Target: "@bo", Title: "Key", Text: "under the stone\r\n"})
	call(w, bo, api.ReadPaper, paper)
	w.reads(0, bo, "@ada", "Key\nunder the stone")
}

func TestMailSealedAfterTheBackupIsReadAfterTheRestore(t *testing.T) {
	for _, recognised := range []bool{true, false} {
		w, ada, bo := mailPair(t, toMailHub, 0)
		backup := w.snapshot(bo)
		w.run(50 * time.Hour)
		// Paper is sealed as mail for a propagation node is, and here to a ratchet of two days after the backup.
		paper := call(w, ada, api.WritePaper, api.Outgoing{Target: "@bo", Text: "while the disk was dead"})
		w.putBack(bo, backup, recognised)
		call(w, bo, api.ReadPaper, paper)
		w.reads(time.Minute, bo, w.at(ada), "while the disk was dead")
	}
}

func TestAStrangersLongTextIsKeptAsAFile(t *testing.T) {
	w, ada, bo := mailPair(t, toMailHub, 0)
	long := strings.Repeat("é<", 10_000)
	w.becomes(time.Minute, ada, w.mail(ada, bo, long), api.Read)
	got := bo.lastIn("@ada")
	if len(got.Text) > 1000 || string(call(w, bo, api.OpenFile, api.MessageID{ID: got.ID}).Data) != long {
		t.Errorf("a stranger's came as %.60v", got)
	}
	w.becomes(time.Minute, bo, w.mail(bo, ada, long), api.Read)
	if got := ada.lastIn("@bo"); got.Text != long {
		t.Errorf("a contact's came as %.60v", got)
	}
}

func TestAStrangersReactionMakesNoConversation(t *testing.T) {
	w, ada, bo := mailPair(t, toMailHub, 0)
	call(w, ada, api.WritePaper, api.Outgoing{Target: "@bo", Text: "never handed over"})
	call(w, ada, api.React, api.Reacting{ID: ada.lastIn("@bo").ID, Text: "👍"})
	w.run(time.Minute)
	if all := call(w, bo, api.Conversations, api.None{}); len(all) > 0 {
		t.Errorf("bo has %+v", all)
	}
}

func TestAnImportedIdentityKeepsItsAddressAndCorrespondents(t *testing.T) {
	w, ada, bo := mailPair(t, toMailHub, 0)
	w.becomes(time.Minute, ada, w.mail(ada, bo, "hello"), api.Read)
	address, file := w.at(bo), call(w, bo, api.ExportIdentity, api.None{})
	bo.cutPower()
	if _, err := api.ImportIdentity.Call(ada, api.IdentityImport{FileData: file}); err == nil {
		t.Fatal("an identity in use was replaced without a question")
	}

	laptop := w.node("laptop", toHub)
	w.run(time.Minute)
	call(w, laptop, api.ImportIdentity, api.IdentityImport{FileData: file})
	w.run(time.Minute)
	w.restart(laptop)
	w.run(time.Minute)
	if w.at(laptop) != address {
		t.Fatalf("the address is %s", w.at(laptop))
	}
	w.becomes(time.Minute, ada, call(w, ada, api.Send, api.Outgoing{Target: "@bo", Text: "moved?"}), api.Read)
	w.reads(0, laptop, w.at(ada), "moved?")
}
