/** Shared by the client and the connectors. Nothing here is for other programs, or a promise. */
package parka.internal;
