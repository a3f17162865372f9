def judge(manifest):
    return True, []
