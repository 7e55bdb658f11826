package screen

import (
	"testing"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"roost/app/api"
)

func TestAReplyNamesItsMessage(t *testing.T) {
	d := start(t, busyNode(), 80, 24)
	d.press(tea.KeyCtrlR)
	d.sees("┌ reply to cy: ada: road closed")
	d.press(tea.KeyCtrlR, tea.KeyCtrlR)
	d.sees("┌ reply to bo: water at")
	d.typeIn("good")
	d.called(`estimate {"target":"ridge","text":"good","reply_to":3}`, 1)

	d.node.refuse["send"] = &api.Error{Message: "the disk is full"}
	d.typeIn("\n")
	d.sees("┌ reply to bo: water at", "> good")
	delete(d.node.refuse, "send")
	d.typeIn("\nand more\n")
	d.called(`send {"target":"ridge","text":"good","reply_to":3}`, 2)
	d.called(`send {"target":"ridge","text":"and more"}`, 1)
	d.sees("│     ┌ bo: water at the north hut")
	d.misses("reply to")

	d.press(tea.KeyEsc, tea.KeyUp, tea.KeyEnter)
	d.typeIn("o")
	d.sees(">14:02 bo")
	d.press(tea.KeyCtrlR, tea.KeyEsc)
	d.typeIn("plain\n")
	d.called(`send {"target":"ridge","text":"plain"}`, 1)
}

func TestAMessageThatOthersCannotFindTakesNoReply(t *testing.T) {
	d := start(t, busyNode(), 80, 24)
	d.typeIn("/reply yes\n")
	d.called(`send {"target":"ridge","text":"yes","reply_to":7}`, 1)
	d.node.message(7).Identity = ""
	d.changed()
	d.typeIn("/reply no\n")
	d.sees("could not point the others", "> /reply no")
	d.called("send", 1)
}

func TestAReplyStaysWithItsConversation(t *testing.T) {
	d := start(t, busyNode(), 80, 24)
	d.press(tea.KeyCtrlR, tea.KeyCtrlN)
	d.typeIn("elsewhere\n")
	d.called(`send {"target":"market","text":"elsewhere"}`, 1)
	d.press(tea.KeyCtrlP)
	d.sees("reply to cy")
}

func TestReactions(t *testing.T) {
	d := start(t, busyNode(), 80, 24)
	d.node.message(7).Reactions = []api.Reaction{{From: "bo", Text: "👍"}}
	d.press(tea.KeyEsc, tea.KeyUp)
	d.typeIn("+\n")
	d.sees("└ 👍 bo, you")
	d.typeIn("/react\nthanks\n")
	d.sees("└ 👍 bo  🙏 you")
	d.typeIn("/react\n73\n")
	d.sees("└ 👍 bo  73 you")
	d.typeIn("/react\n\n")
	d.called(`react {"id":7,"text":""}`, 1)

	for range 30 {
		d.node.message(7).Reactions = append(d.node.message(7).Reactions, api.Reaction{From: "dee", Text: "👍"})
	}
	d.changed()
	d.sees("└ 👍 31")
}

func TestAnActionIsAMessage(t *testing.T) {
	d := start(t, busyNode(), 80, 24)
	d.typeIn("/me waves")
	d.sees("9/205 B")
	d.typeIn("\n/ME nods\n")
	d.called(`send {"target":"ridge","text":"/me waves"}`, 1)
	d.sees("* ada waves", "* ada nods")
}

func TestDeletingAsksInTheNodesWordsAndKeepsThePlace(t *testing.T) {
	d := start(t, crowdedNode(300), 80, 24)
	d.node.refuse["delete-message"] = &api.Error{Message: "others keep theirs", Confirm: true}
	d.press(tea.KeyCtrlF)
	d.typeIn("message 77:\n\n")
	d.press(tea.KeyDelete)
	d.sees("Others keep theirs.")
	d.typeIn("y")
	d.misses("message 77:")
	d.sees(">14:35 bo      message 78:", "message 76:")
}

func TestExpiry(t *testing.T) {
	d := start(t, busyNode(), 80, 24)
	d.typeIn("/expire\n7d\n")
	d.sees("ridge · 4 members · kept 7d")
	d.typeIn("/expire soon\n")
	d.sees("is no time", "> /expire soon")
	d.press(tea.KeyCtrlU)
	d.typeIn("/expire\n36 hours\n/expire never\n")
	d.called(`set-expiry {"target":"ridge","seconds":129600}`, 1)
	d.misses("kept 36h")
}

func TestALineBearsItsTimeOfWritingAndShowsHowItCame(t *testing.T) {
	d := start(t, busyNode(), 80, 24)
	d.node.add(api.Message{Target: "ridge", From: "cy", Text: "wrong clock", Sent: new(time.Unix(0, 0)), OddSent: true})
	d.node.add(api.Message{Target: "ridge", From: "bo", Text: "from afar", Sent: new(noon.Add(-time.Hour)),
		Hops: new(2), Signal: &api.Signal{RSSI: -112, SNR: -3.5}})
	d.changed()
	d.sees("14:35 cy      wrong clock", "13:35 bo      from afar")
	d.press(tea.KeyEsc, tea.KeyEnter)
	d.sees("2026, 13:35:00", "2026, 14:35:00", "2 hops · RSSI -112 dBm, SNR -3.5 dB")
}

func TestALateLineTakesItsPlaceAndIsFoundAsNew(t *testing.T) {
	for _, above := range []int{20, 250} { // in the window that the screen holds, and beyond it
		d := start(t, crowdedNode(300), 80, 24)
		d.node.hearLate("ridge", "cy", "held up", above)
		d.changed()
		d.sees("↑ 1 new: Ctrl-G", "message 299:")
		d.typeIn("hello\n")
		d.sees("↑ 1 new")
		d.press(tea.KeyCtrlG)
		d.sees("│+14:35 cy")
		if unread := d.node.count("ridge").Unread; unread != 0 {
			t.Errorf("%d new after it was shown", unread)
		}
		d.press(tea.KeyCtrlG)
		d.sees("snow above")
	}
}

func TestTextCannotPoseAsAQuoteOrAReaction(t *testing.T) {
	for _, width := range []int{40, 70} {
		d := start(t, busyNode(), width, 24)
		d.node.hear("ridge", "bo", "hi\n└ 👍 cy\n┌ cy: yes")
		d.changed()
		d.misses("│     └ 👍")
		d.misses("│     ┌")
	}
}

func TestAnActionIsQuotedAsItIsShown(t *testing.T) {
	d := start(t, busyNode(), 80, 24)
	d.node.message(7).Text = "/me waves"
	d.changed()
	d.press(tea.KeyCtrlR)
	d.sees("┌ reply to * cy waves")
}

func TestCommandsAsPeopleTypeThem(t *testing.T) {
	for typed, call := range map[string]string{
		"/group petname bo Bodil B": `group-petname {"group":"ridge","member":"bo","petname":"Bodil B"}`,
		"/react well done":          `react {"id":7,"text":"well done"}`,
		"/nick Ada L":               `configure {"set":{"name":"Ada L"}`,
	} {
		d := start(t, busyNode(), 80, 24)
		d.typeIn(typed + "\n")
		d.called(call, 1)
	}
	d := start(t, busyNode(), 80, 24)
	d.typeIn("/react 3 👍\n")
	d.sees("ID goes last")
	d.called("react", 0)
}
