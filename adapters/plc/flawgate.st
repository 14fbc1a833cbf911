(* The PLC's side of Flawgate's handshake, in IEC 61131-3 Structured Text.
   Call one instance in every scan, and do not retain it over a power cycle.
   It diverts every part unless all its checks hold. *)

TYPE
    FlawgateWords : ARRAY[0..31] OF INT;
    FlawgateId : ARRAY[0..15] OF INT; (* two characters a word, padded with zeros *)
    FlawgatePart : STRUCT
        InUse : BOOL;
        Ended : BOOL; (* its last view was triggered *)
        Decided : BOOL;
        Passes : BOOL;
        Id : FlawgateId;
        TriggerNo : INT;
        BootId : INT;
        Verdict : INT;
        Reason : INT;
        Age : TIME; (* since its first trigger *)
    END_STRUCT;
    FlawgateParts : ARRAY[0..127] OF FlawgatePart; (* those between the trigger and the gate *)
END_TYPE

FUNCTION_BLOCK FlawgateLink
VAR_INPUT
    FromFlawgate : FlawgateWords; (* a copy of the block that Flawgate writes *)
    Enable : BOOL;
    FaultReset : BOOL;
    Recipe : INT := 1;
    TimeLimit : TIME := T#1000ms; (* from a part's first trigger to its result, with any film *)
    TravelLimit : TIME := T#5m; (* so much later, a part that has not reached the gate is forgotten *)
    Trigger : BOOL; (* on a rising edge, while not Busy, the next four are sent *)
    FirstView : BOOL; (* this trigger begins a part *)
    Command : INT := 2; (* 1 view, 2 last view, 3 abort, 4 end of a film *)
    View : INT := 1;
    PartId : FlawgateId;
    AtGate : BOOL; (* on a rising edge, Pass is set for the part named GateId *)
    GateId : FlawgateId;
END_VAR
VAR_OUTPUT
    ToFlawgate : FlawgateWords; (* copy it to the block that Flawgate reads *)
    Ready : BOOL; (* a part may be sent in *)
    Busy : BOOL; (* the last trigger is not yet acknowledged *)
    Armed : BOOL; (* it is, so a camera's hardware trigger may be pulsed *)
    Exposed : BOOL; (* its frames have arrived, so the part may move *)
    Full : BOOL; (* 128 parts are on their way, and a further one would be diverted *)
    FaultCode : INT;
    Mode : INT; (* 0 shadow, in which no part passes, 1 automatic, 2 assisted *)
    Pass : BOOL; (* only while AtGate and GateId stay as they are; a part passes once *)
    Verdict : INT; (* of the part at the gate; 0 if none came in time *)
    Reason : INT;
    NewResult : BOOL; (* for one scan; FromFlawgate holds it, and word 12 a weld's section *)
END_VAR
VAR
    Parts : FlawgateParts;
    PassId : FlawgateId;
    Clock : TON;
    Restart : BOOL;
    Last, Lapse, SinceBeat, AgentQuiet, Waiting : TIME;
    AgentBeat, LastResult : INT;
    Heard, Alive, WasTrigger, WasAtGate, Same, Twice : BOOL;
    Slot, Free, Oldest, I : INT;
END_VAR

(* The time since the last scan. The timer is started afresh long before it would run out. *)
Clock(IN := NOT Restart, PT := T#1h);
IF Clock.ET >= Last THEN Lapse := Clock.ET - Last; END_IF;
Last := Clock.ET;
Restart := Last > T#30m;

(* Heartbeats *)
SinceBeat := SinceBeat + Lapse;
IF SinceBeat >= T#100ms THEN
    SinceBeat := T#0ms;
    ToFlawgate[0] := ToFlawgate[0] MOD 32767 + 1;
END_IF;
IF FromFlawgate[0] <> AgentBeat THEN
    AgentQuiet := T#0ms;
ELSIF AgentQuiet < T#1s THEN
    AgentQuiet := AgentQuiet + Lapse;
END_IF;
Alive := Heard AND AgentQuiet < T#1s;
Heard := Heard OR (FromFlawgate[0] <> AgentBeat AND AgentBeat <> 0);
AgentBeat := FromFlawgate[0];

ToFlawgate[1] := BOOL_TO_INT(Enable);
ToFlawgate[2] := BOOL_TO_INT(FaultReset);
IF NOT Busy THEN ToFlawgate[3] := Recipe; END_IF; (* it is part of a trigger *)
FaultCode := FromFlawgate[3];
Mode := FromFlawgate[4];

(* A part whose time has run out is diverted, whatever comes later. *)
Free := -1;
FOR Slot := 0 TO 127 DO
    IF Parts[Slot].InUse THEN
        Parts[Slot].Age := Parts[Slot].Age + Lapse;
        Parts[Slot].Decided := Parts[Slot].Decided OR Parts[Slot].Age > TimeLimit;
        Parts[Slot].InUse := Parts[Slot].Age <= TimeLimit + TravelLimit;
    ELSE
        Free := Slot;
    END_IF;
END_FOR;
Full := Free < 0;

(* Triggers. The signals are held until they are acknowledged, or that is given up. *)
IF Trigger AND NOT WasTrigger THEN
    (* A part is diverted if it is aborted, loses a trigger, gets one too many, or shares its id. *)
    Twice := FALSE;
    FOR Slot := 0 TO 127 DO
        IF Parts[Slot].InUse THEN
            Same := TRUE;
            FOR I := 0 TO 15 DO
                Same := Same AND Parts[Slot].Id[I] = PartId[I];
            END_FOR;
            IF Same THEN
                Twice := TRUE;
                IF FirstView OR Busy OR Command = 3 OR (Parts[Slot].Ended AND Command <> 4) THEN
                    Parts[Slot].Decided := TRUE;
                    Parts[Slot].Passes := FALSE;
                END_IF;
                Parts[Slot].Ended := Parts[Slot].Ended OR Command = 2;
            END_IF;
        END_IF;
    END_FOR;
    IF FirstView AND NOT Full THEN
        Parts[Free].InUse := TRUE;
        Parts[Free].Ended := Command = 2;
        Parts[Free].Decided := Twice OR Busy OR Command = 3;
        Parts[Free].Passes := FALSE;
        Parts[Free].Id := PartId;
        Parts[Free].TriggerNo := ToFlawgate[31] MOD 32767 + 1;
        Parts[Free].BootId := FromFlawgate[1];
        Parts[Free].Verdict := 0;
        Parts[Free].Reason := 0;
        Parts[Free].Age := T#0ms;
    END_IF;
    IF NOT Busy THEN
        ToFlawgate[5] := FromFlawgate[1];
        ToFlawgate[6] := Command;
        ToFlawgate[7] := View;
        FOR I := 0 TO 15 DO
            ToFlawgate[15 + I] := PartId[I];
        END_FOR;
        ToFlawgate[31] := ToFlawgate[31] MOD 32767 + 1;
        Busy := TRUE;
        Waiting := T#0ms;
    END_IF;
ELSIF Busy THEN
    Waiting := Waiting + Lapse;
    Busy := FromFlawgate[6] <> ToFlawgate[31] AND Waiting <= TimeLimit;
END_IF;
WasTrigger := Trigger;
Ready := Alive AND NOT Full AND FromFlawgate[2] = 1 AND FromFlawgate[5] = Recipe;
Armed := ToFlawgate[31] <> 0 AND FromFlawgate[6] = ToFlawgate[31];
Exposed := Armed AND FromFlawgate[7] = ToFlawgate[31];

(* Results. A write that timed out can land later, so nothing is believed that does not match. *)
NewResult := FromFlawgate[31] = 1 AND FromFlawgate[8] <> LastResult;
IF NewResult THEN
    LastResult := FromFlawgate[8];
    ToFlawgate[4] := LastResult;
    FOR Slot := 0 TO 127 DO
        Same := Parts[Slot].InUse AND NOT Parts[Slot].Decided AND FromFlawgate[12] = 0;
        Same := Same AND Parts[Slot].TriggerNo = FromFlawgate[9];
        Same := Same AND Parts[Slot].BootId = FromFlawgate[1];
        IF Same THEN
            FOR I := 0 TO 15 DO
                Same := Same AND Parts[Slot].Id[I] = FromFlawgate[15 + I];
            END_FOR;
        END_IF;
        IF Same THEN
            Parts[Slot].Decided := TRUE;
            Parts[Slot].Passes := Alive AND Parts[Slot].Ended AND FromFlawgate[10] = 23130;
            Parts[Slot].Verdict := FromFlawgate[10];
            Parts[Slot].Reason := FromFlawgate[11];
        END_IF;
    END_FOR;
END_IF;

(* The gate. Of parts that share an id, the oldest is the one that has come. *)
IF AtGate AND NOT WasAtGate THEN
    Verdict := 0;
    Reason := 0;
    Oldest := -1;
    PassId := GateId;
    FOR Slot := 0 TO 127 DO
        IF Parts[Slot].InUse THEN
            Same := TRUE;
            FOR I := 0 TO 15 DO
                Same := Same AND Parts[Slot].Id[I] = GateId[I];
            END_FOR;
            IF Same AND Oldest >= 0 THEN Same := Parts[Slot].Age > Parts[Oldest].Age; END_IF;
            IF Same THEN Oldest := Slot; END_IF;
        END_IF;
    END_FOR;
    IF Oldest >= 0 THEN
        Pass := Parts[Oldest].Passes;
        Verdict := Parts[Oldest].Verdict;
        Reason := Parts[Oldest].Reason;
        Parts[Oldest].InUse := FALSE;
    END_IF;
END_IF;
FOR I := 0 TO 15 DO
    Pass := Pass AND AtGate AND PassId[I] = GateId[I];
END_FOR;
WasAtGate := AtGate;
END_FUNCTION_BLOCK
