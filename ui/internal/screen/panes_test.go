package screen

import (
	"encoding/base64"
	"os"
	"slices"
	"strings"
	"testing"

	tea "github.com/charmbracelet/bubbletea"

	"roost/app/api"
	"roost/ui/internal/session"
)

func firstRun(t *testing.T) *driver {
	node := emptyNode()
	node.status.FirstRun = true
	return start(t, node, 80, 24)
}

func TestThreeStepsToAFirstMessage(t *testing.T) {
	d := firstRun(t)
	d.sees("step 1 of 3")
	d.typeIn("Ada\n")
	d.sees("step 2 of 3", "/dev/ttyUSB0")
	d.typeIn("\n\n")
	d.sees("570 messages an hour · lawful · default", "NOT lawful", "10 % of an hour")
	d.typeIn("\n")
	d.called(`configure {"set":{"radio.freq":"869525000","radio.port":"/dev/ttyUSB0"}}`, 1)
	d.sees("step 3 of 3")
	d.typeIn("create\nridge\nhello\n")
	d.called(`send {"target":"ridge","text":"hello"}`, 1)
	d.called("configure", 2)
}

func TestOnlyWhoWantsToReachFurtherIsAskedAboutAReplica(t *testing.T) {
	d := firstRun(t)
	d.typeIn("\nfurther\n")
	d.sees("Who hosts it?")
	d.typeIn("\nlisten\n\n")
	d.called(`configure {"set":{"listen":"0.0.0.0:4242","replica":"true"}}`, 1)
	d.sees("step 3 of 3")
}

func TestGoingBackFromTheLastStepTakesTheAnswerBack(t *testing.T) {
	d := firstRun(t)
	d.typeIn("\nconnect\nmistyped\n")
	d.sees("step 3 of 3")
	d.press(tea.KeyEsc)
	d.called(`configure {"set":{"connect":""}}`, 1)
	d.sees("How will you reach the others?")
}

func TestSetUpTakesAnAddressAsPeopleTypeIt(t *testing.T) {
	for typed, saved := range map[string]string{
		"TCP://Hub.example:4965/": "hub.example:4965", "fd00::1": "[fd00::1]:4242", "[fd00::1]:9": "[fd00::1]:9",
	} {
		d := firstRun(t)
		d.typeIn("\nconnect\n" + typed + "\n")
		d.called(`configure {"set":{"connect":"`+saved+`"}}`, 1)
	}
	for typed, why := range map[string]string{
		"/dev/ttyUSB0": "that is a path", "http://hub/x": "one name or IP address",
		"hub 4242": "one name or IP address",
	} {
		for _, way := range []string{"connect", "listen"} {
			d := firstRun(t)
			d.typeIn("\n" + way + "\n" + typed + "\n")
			d.sees(why, "> "+typed)
			d.called("configure", 1) // the name
		}
	}
}

func TestAChannelOfYourOwnNeedsADutyLimit(t *testing.T) {
	d := firstRun(t)
	d.typeIn("\n\ncustom\n470.5\n\n\n\n\n")
	d.sees("per cent of each hour")
	d.typeIn("2.5\n")
	d.called(`configure {"set":{"radio.bw":"125 kHz","radio.cr":"5","radio.duty":"2.5","radio.freq":"470.5 MHz",`+
		`"radio.port":"/dev/ttyUSB0","radio.region":"custom","radio.sf":"8","radio.txpower":"14"}}`, 1)
}

func TestASettingCanBeTriedAndConfirmed(t *testing.T) {
	d := start(t, busyNode(), 80, 24)
	d.typeIn("/config try 10m radio.sf 10\n/config confirm\n")
	d.called(`configure {"set":{"radio.sf":"10"},"for_s":600}`, 1)
	d.called("config-confirm", 1)
}

func TestSetUpKeepsARefusedAnswer(t *testing.T) {
	d := firstRun(t)
	d.typeIn("\n")
	d.called(`configure {"set":{"name":"ada"}}`, 1)
	d.node.refuse["configure"] = &api.Error{Message: "that is no host"}
	d.typeIn("connect\nhub!\n")
	d.called(`configure {"set":{"connect":"hub!:4242"}}`, 1)
	d.sees("that is no host", "> hub!")
	d.press(tea.KeyEsc)
	d.sees("How will you reach the others?")
}

func TestPastedVoucherIsAddedOnlyOnEnter(t *testing.T) {
	d := start(t, busyNode(), 80, 24)
	d.goTo(session.Join)
	d.paste("> here it is:\r\n> " + voucher[:20] + "\r\n> " + voucher[20:] + "\r\n")
	d.typeIn("\n")
	d.called("group-add", 0)
	d.typeIn("\n")
	d.called(`group-add {"group":"ridge","voucher":"\u003e here it is:\n\u003e `+voucher[:20]+`\n\u003e `+voucher[20:]+
		`"}`, 1)
}

func TestVoucherTravels(t *testing.T) {
	d := start(t, busyNode(), 80, 24)
	d.typeIn("/voucher\n")
	d.sees("> " + voucher)
	d.called("send", 0)
	d.goTo(session.Join)
	d.typeIn("y")
	if want := "\x1b]52;c;" + base64.StdEncoding.EncodeToString([]byte(voucher)) +
		"\a"; !slices.Contains(d.emitted, want) {
		t.Errorf("emitted %q", d.emitted)
	}
	d.typeIn("v")
	d.sees("\n" + voucher + "\n")
}

func TestPaneKeysReachTheNode(t *testing.T) {
	for _, c := range []struct {
		pane       session.PaneID
		keys, call string
	}{
		{session.Join, "cfair\n", `group-create {"name":"fair"}`},
		{session.Join, "jfair\n", `group-join {"name":"fair"}`},
		{session.Join, "w", `group-withdraw {"group":"market","voucher":""}`},
		{session.Streams, "nnotes\n", `stream-new {"name":"notes"}`},
		{session.Streams, "fnews\nCAP\n", `stream-follow {"name":"news","read_cap":"CAP"}`},
		{session.Streams, "wabc\n", `stream-write {"name":"log","data":"YWJj"}`},
		{session.Streams, "\n", `stream-read {"name":"log","box":0}`},
		{session.Streams, "d3\n", `stream-delete {"name":"log","box":3}`},
		{session.Streams, "x", `stream-forget {"name":"log"}`},
		{session.Topics, "f#news\n", `topic-follow {"name":"news"}`},
		{session.Topics, "u", `topic-unfollow {"name":"weather"}`},
		{session.Topics, "kmake\n", `topic-key {"name":"weather","new":true}`},
		{session.Topics, "kremove\n", `topic-key {"name":"weather","remove":true}`},
		{session.Topics, "kheal\n", `topic-rotate {"name":"weather","heal":true}`},
		{session.Topics, "aspore:x\n", `invite-accept {"invite":"spore:x"}`},
		{session.Peers, "nDee W\n", `peer {"peer":"d33d33d33d33d33d","action":"petname","petname":"Dee W"}`},
		{session.Peers, "v", `peer {"peer":"d33d33d33d33d33d","action":"verify"}`},
		{session.Peers, "fREPLICA push\np", `peer {"peer":"5f0c1d2e3a4b5c6d7e8f90a1b2c3d4e5","action":"pin"}`},
		{session.Peers, "ss\nr", `peer {"peer":"5f0c1d2e3a4b5c6d7e8f90a1b2c3d4e5","action":"request-path"}`},
		{session.Topics, "/fetch spore:00\n", `fetch {"magnet":"spore:00"}`},
		{session.Chat, "/find hut\n", `search {"words":"hut","target":"ridge","limit":200}`},
		{session.Chat, "/add " + voucher[:30] + "\n\n", `group-add {"group":"ridge","voucher":"` + voucher[:30] + `"}`},
		{session.Chat, "/set radio.sf=8\n", `configure {"set":{"radio.sf":"8"}}`},
		{session.Radio, "/set\nname\n!\n", `configure {"set":{"name":"ada!"}}`},
		{session.Radio, "/set screen\n\nbell\n", `configure {"set":{"screen.notify":"bell"}}`},
		{session.Radio, "x", `cancel-packet {"radio":"radio","id":7}`},
		{session.Radio, "ssf\n1\n", `configure {"set":{"radio.sf":"91"}}`},
		{session.Radio, "a100\n", `airtime {"bytes":100,"sf":9}`},
		{session.Radio, "/backup /b.db\n", `backup {"path":"/b.db"}`},
	} {
		d := start(t, busyNode(), 80, 24)
		d.goTo(c.pane)
		d.typeIn(c.keys)
		d.called(c.call, 1)
	}
}

func TestTheNodesQuestionIsAskedBeforeADeletion(t *testing.T) {
	for _, c := range []struct{ typed, op, args string }{
		{"/group leave ridge", "group-leave", `"name":"ridge"`},
		{"/group remove ridge bo", "group-remove", `"group":"ridge","member":"bo"`},
		{"/remove bo", "group-remove", `"group":"ridge","member":"bo"`},
		{"/stream forget log", "stream-forget", `"name":"log"`},
		{"/clear", "clear-history", `"target":"ridge"`},
		{"/interface remove hub", "configure", `"set":{"interface.hub.kind":""}`},
	} {
		d := start(t, busyNode(), 80, 24)
		d.node.refuse[c.op] = &api.Error{Message: "1 message is unsent", Confirm: true}
		d.typeIn(c.typed + "\n")
		d.sees("1 message is unsent.")
		d.typeIn("y")
		d.called(c.op+" {"+c.args+`,"confirmed":true}`, 1)
	}
}

func TestSelectionStaysOnItsPeer(t *testing.T) {
	d := start(t, busyNode(), 80, 24)
	d.goTo(session.Peers)
	d.node.answers["peers"].([]api.Peer)[2].Heard = noon.Add(1)
	d.changed()
	d.typeIn("b")
	d.called(`peer {"peer":"d33d33d33d33d33d","action":"block"}`, 1)
}

func TestTrafficPausesAndFilters(t *testing.T) {
	d := start(t, busyNode(), 80, 24)
	d.goTo(session.Traffic)
	d.press(tea.KeySpace)
	d.node.answers["traffic"] = append(d.node.answers["traffic"].([]api.Packet), api.Packet{Kind: "keepalive"})
	d.changed()
	d.misses("keepalive")
	d.press(tea.KeySpace)
	d.sees("keepalive")
	d.typeIn("fdropped")
	d.sees("1 packet", "SPORE post")
}

func TestMouse(t *testing.T) {
	d := start(t, busyNode(), 80, 24)
	click := func(x, y int) {
		d.send(tea.MouseMsg{X: x, Y: y, Button: tea.MouseButtonLeft, Action: tea.MouseActionPress})
	}
	if d.frame.Mouse {
		t.Error("the mouse is on unasked")
	}
	d.typeIn("/set screen.mouse true\n")
	if !d.frame.Mouse {
		t.Error("the mouse is still off")
	}
	click(5, 5)
	d.sees("snow above")
	click(10, 0)
	d.sees("[2 Join]")
}

func TestTheManualListsEveryCommand(t *testing.T) {
	manual, err := os.ReadFile("../../../docs/screen.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range start(t, emptyNode(), 80, 24).model.commands.Reference() {
		if row := "| `" + c.Label + "` | " + c.Value + " |"; !strings.Contains(string(manual), row) {
			t.Errorf("docs/screen.md lacks the row\n%s", row)
		}
	}
}

func TestAltAndADigitLeaveADialog(t *testing.T) {
	d := start(t, busyNode(), 80, 24)
	d.typeIn("?")
	d.goTo(session.Peers)
	d.sees("[5 Peers]", "hilltop")
}
