#pragma once

// Macros with common names that X11 and windows.h define.
#define Status int
#define Bool int
#define None 0L
#define Success 0
#define Always 2
#define True 1
#define False 0
#define Above 0
#define Below 1
#define Complex 0
#define ERROR 0
#define IN
#define OUT
#define OPTIONAL
#define near
#define far
#define small char
#define interface struct
#define min(a, b) (((a) < (b)) ? (a) : (b))
#define max(a, b) (((a) > (b)) ? (a) : (b))
