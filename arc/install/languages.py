"""Skill descriptions in other languages. People read these in the client's menu; the bodies stay English."""

SKILL_DESCRIPTIONS: dict[str, dict[str, str]] = {
    "en": {},
    "ko": {
        "plan": "[Arc] 기능 추가나 버그 수정처럼 코드보다 생각이 먼저 필요할 때 사용",
        "impl": "[Arc] 계획이 승인되었거나 하던 작업을 이어갈 때 사용",
        "verify": "[Arc] 구현이 승인되어 검토가 필요할 때 사용",
        "docs": "[Arc] 검증이 끝나 문서를 고칠 차례일 때 사용",
        "do": "[Arc] 파일 몇 개만 고치는 작고 분명한 변경에 사용",
    },
}
